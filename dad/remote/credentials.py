"""Proving who we are: the agent and plain keys first, then whatever a person must type."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import asyncssh
from asyncssh import KeyEncryptionError, KeyImportError, SSHKey, SSHKeyPair

from dad.remote.options import Options

TRIES = 3
Ask = Callable[[str, bool], str]  # A question, and whether its answer is secret.


@dataclass
class Identities:
    """The identity files that exist. OpenSSH passes over a missing or damaged one; asyncssh would fail."""

    usable: list[SSHKeyPair] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)
    public: list[SSHKey] = field(default_factory=list)

    @classmethod
    def load(cls, options: Options) -> "Identities":
        found = cls()
        for path in map(options.path, options.every("identityfile")):
            with suppress(OSError, ValueError):
                pairs = asyncssh.load_keypairs([path], certlist=certificates(options), ignore_encrypted=True)
                found.usable += pairs
                found.locked += [] if pairs else [path]
            for public in (path, path + ".pub"):
                with suppress(OSError, ValueError):
                    found.public.append(asyncssh.read_public_key(public))
        return found

    def arguments(self, options: Options) -> dict[str, Any]:
        only = options.on("identitiesonly")
        agent = next(iter(options.values.get("identityagent", [])), "SSH_AUTH_SOCK")
        agent = {"none": "", "SSH_AUTH_SOCK": os.environ.get(agent, "")}.get(agent, options.path(agent))
        forward = options["forwardagent"]
        return {
            # An empty list means "the default files" to asyncssh, and None turns the agent off as well.
            "client_keys": self.usable or self.locked or (None if only and not self.public else []),
            "ignore_encrypted": True,
            "agent_path": None if only and not self.public else agent or None,
            "agent_identities": [key.public_data for key in self.public] if only and self.public else None,
            "agent_forwarding": options.on("forwardagent") and (forward == "yes" or options.path(forward)),
        }


def certificates(options: Options) -> list[str]:
    return list(filter(os.path.exists, map(options.path, options.every("certificatefile"))))


class Client(asyncssh.SSHClient):
    """Answers the server's requests during one attempt. With no `ask`, nobody is there to type."""

    def __init__(
        self, options: Options, locked: list[str], unlocked: dict[str, Sequence[SSHKeyPair]], ask: Ask | None
    ) -> None:
        self.options, self.locked, self.unlocked, self.ask = options, list(locked), unlocked, ask
        self.offered: SSHKey | None = None
        self.tries = TRIES

    def validate_host_public_key(self, host: str, addr: str, port: int, key: SSHKey) -> bool:
        self.offered = key
        return False

    def public_key_auth_requested(self) -> Sequence[SSHKeyPair] | None:
        while self.locked:
            path = self.locked.pop(0)
            if pairs := self.unlocked.get(path) or self._unlock(path):
                self.unlocked[path] = pairs
                return pairs
        return None

    def _unlock(self, path: str) -> Sequence[SSHKeyPair]:
        for _ in range(TRIES):
            if not (passphrase := self.ask and self.ask(f"Passphrase for {path}", True)):
                break
            with suppress(KeyImportError, KeyEncryptionError):
                return asyncssh.load_keypairs([path], passphrase, certificates(self.options))
        return []

    def password_auth_requested(self) -> str | None:
        if not (self.ask and self.tries):
            return None
        self.tries -= 1
        return self.ask(f"Password for {self.options['user']}@{self.options['hostname']}", True)

    def kbdint_auth_requested(self) -> str | None:
        return "" if self.ask and self.tries else None

    def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str] | None:
        assert self.ask
        self.tries -= bool(prompts and self.tries)
        origin = f"({self.options['hostname']}) {instructions}".strip()
        return [self.ask(f"{origin} {prompt.rstrip(': ')}", not echo) for prompt, echo in prompts]
