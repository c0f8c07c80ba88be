"""Who holds a key: the owner, whose secret outlives restarts, and the guests of view-only links."""

import json
import os
import secrets
import time
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from dad import paths
from dad.errors import DadError


@dataclass(frozen=True, kw_only=True)
class Share:
    """A view-only link to one run, or to one project directory on one host. Its key is not kept."""

    id: str  # The digest of its key.
    label: str
    expires_at: float
    run: str = ""
    host: str = ""
    dir: str = ""


def digest(key: str) -> str:
    return sha256(key.encode(errors="replace")).hexdigest()


def file(name: str) -> Path:
    os.makedirs(paths.state(), 0o700, exist_ok=True)
    os.makedirs(paths.state("web"), 0o700, exist_ok=True)
    return Path(paths.state("web", name))


def save(name: str, text: str) -> Path:
    draft = file(f"{name}.new")
    draft.touch(0o600)
    draft.write_text(text)
    return draft.replace(file(name))


class Keys:
    def __init__(self, renew: bool = False) -> None:
        if renew or not file("keys.json").exists():
            self.secret, self._shares = secrets.token_urlsafe(24), {}
            self._save()
        try:
            saved = json.loads(file("keys.json").read_bytes())
            self.secret = saved["secret"]
            self._shares = {each["id"]: Share(**each) for each in saved["shares"]}
        except (ValueError, KeyError, TypeError):
            raise DadError(f"{file('keys.json')} is damaged; --new-secret replaces it") from None

    @property
    def shares(self) -> dict[str, Share]:
        return {id: share for id, share in self._shares.items() if share.expires_at > time.time()}

    def is_secret(self, key: str) -> bool:
        return bool(key) and secrets.compare_digest(digest(key), digest(self.secret))

    def share_of(self, key: str) -> Share | None:
        return self.shares.get(digest(key))

    def share(self, label: str, seconds: float, run: str = "", host: str = "", dir: str = "") -> str:
        key = secrets.token_urlsafe(24)
        id = digest(key)
        self._shares[id] = Share(
            id=id, label=label, expires_at=time.time() + seconds, run=run, host=host, dir=dir
        )
        self._save()
        return key

    def revoke(self, id: str) -> None:
        self._shares.pop(id, None)
        self._save()

    def _save(self) -> None:
        shares = [asdict(share) for share in self.shares.values()]
        save("keys.json", json.dumps({"secret": self.secret, "shares": shares}))
