"""GitHub, through the user's own `gh` and its login."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dad.errors import DadError
from dad.git.run import NETWORK_SECONDS, Git, run

SIGNED_OUT = 4  # gh's exit code.
REPLY_SECONDS = 120
MOST_PULL_REQUESTS = 1000
UNATTENDED = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1", "CLICOLOR_FORCE": "0"}


@dataclass(frozen=True)
class PullRequest:
    branch: str
    state: str  # open, closed or merged
    url: str


@dataclass(frozen=True)
class GitHub:
    """`gh` in a directory. With no `repo`, it finds the repository from that directory's remotes."""

    dir: str = "/"
    env: Mapping[str, str] | None = None
    repo: str = ""

    async def __call__(self, *arguments: str, input: str = "", seconds: float = REPLY_SECONDS) -> str:
        name = " ".join(["gh", *arguments[:2]])
        env = {**Git(self.dir, self.env).environment, **UNATTENDED, "GH_REPO": self.repo}
        result = await run(["gh", *arguments], env, input, self.dir, seconds)
        if result.code == SIGNED_OUT or (result.code and "HTTP 401" in result.err):
            raise DadError("gh is not signed in; run: gh auth login", "signed_out")
        if result.code:
            raise DadError(f"{name} failed: {result.complaint}", "github")
        return result.out.strip()

    async def _list(self, noun: str, fields: str, *options: str) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = json.loads(await self(noun, "list", "--json", fields, *options))
        return found

    async def open_issues(self, limit: int, label: str | None, query: str | None) -> list[int]:
        filters = [f"--{flag}={value}" for flag, value in (("label", label), ("search", query)) if value]
        issues = await self._list("issue", "number", "--state=open", f"--limit={limit}", *filters)
        return [issue["number"] for issue in issues]

    async def pull_requests(self, state: str, branch: str = "") -> list[PullRequest]:
        """The newest first."""
        options = [f"--state={state}", f"--limit={MOST_PULL_REQUESTS}", *[f"--head={branch}"] * bool(branch)]
        found = await self._list("pr", "headRefName,state,url", *options)
        return [PullRequest(each["headRefName"], each["state"].lower(), each["url"]) for each in found]

    async def open_pull_request(self, branch: str, base: str, title: str, body: str) -> str:
        """The address of the branch's open pull request, which is made only if there is none."""
        if existing := await self.pull_requests("open", branch):
            return existing[0].url
        options = (f"--head={branch}", f"--base={base}", f"--title={title}", "--body-file=-")
        return (await self("pr", "create", *options, input=body)).splitlines()[-1]

    async def clone(self, path: str) -> None:
        await self("repo", "clone", self.repo, path, seconds=NETWORK_SECONDS)


def is_address_of(repo: str, url: str) -> bool:
    """Whether a remote's URL, HTTPS or SSH, ends in this owner/name."""
    return bool(re.search(rf"[:/]{re.escape(repo)}(\.git)?/?$", url, re.IGNORECASE))
