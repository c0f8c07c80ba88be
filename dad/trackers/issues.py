"""GitHub Issues, through its REST API."""

import re
from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Any

import httpx

from dad.core.team.run import Receipt
from dad.errors import DadError
from dad.trackers.tracker import Comment, Issue, Tracker, seconds, until

API = "https://api.github.com"
SECONDARY_WAIT = 60
CLOCK_SKEW = 3600


class GitHubIssues(Tracker):
    label = "GitHub"
    takes_pictures = False

    @property
    def repo(self) -> str:
        return f"{self.settings.url or API}/repos/{self.settings.project}"

    def key(self, given: str) -> str:
        address = rf"https?://[^/]+/{re.escape(self.settings.project)}/issues/"
        if not (found := re.fullmatch(rf"(?i)(?:#|{address})?(\d+)(?:[/?#].*)?", given.strip())):
            raise DadError(
                f'{given!r} is not an issue of {self.settings.project}; to describe a task, use -d "..."',
                "invalid",
            )
        return f"#{found[1]}"

    def _issue(self, key: str) -> str:
        return f"{self.repo}/issues/{key.removeprefix('#')}"

    async def _pages(self, url: str, **query: str) -> AsyncIterator[Any]:
        reply = await self.request("GET", url, params={"per_page": "100", **query})
        while True:
            for item in reply.json():
                yield item
            if "next" not in reply.links:
                return
            reply = await self.request("GET", reply.links["next"]["url"])

    async def verify(self) -> str:
        return str((await self.request("GET", self.repo)).json()["full_name"])

    async def read(self, key: str) -> Issue:
        issue, comments = (await self.request("GET", self._issue(key))).json(), await self.comments(key)
        text, children = issue.get("body") or "", []
        if (issue.get("sub_issues_summary") or {}).get("total"):
            children = [
                f"#{child['number']}"
                async for child in self._pages(f"{self._issue(key)}/sub_issues")
                if child["state"] == "open" and child["repository_url"] == issue["repository_url"]
            ]
        files = self.linked_files(text, *(comment.text for comment in comments))
        return Issue(key, issue["html_url"], issue["title"], text, comments, files, children)

    async def comments(self, key: str) -> list[Comment]:
        return [
            Comment((each["user"] or {}).get("login", ""), each.get("body") or "", each["html_url"])
            async for each in self._pages(f"{self._issue(key)}/comments")
        ]

    async def create(self, title: str, text: str) -> Receipt:
        sent = await self.request(
            "POST", f"{self.repo}/issues", writes=True, json={"title": title, "body": text}
        )
        return _receipt(sent.json())

    async def find_created(self, mark: str, since: float) -> Receipt | None:
        after = datetime.fromtimestamp(since - CLOCK_SKEW, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        recent = [issue async for issue in self._pages(f"{self.repo}/issues", state="all", since=after)]
        return next((_receipt(issue) for issue in recent if mark in (issue.get("body") or "")), None)

    async def reply(self, key: str, markdown: str) -> Receipt:
        sent = await self.request(
            "POST", f"{self._issue(key)}/comments", writes=True, json={"body": markdown}
        )
        return Receipt(key, sent.json()["html_url"])

    def complaint(self, reply: httpx.Response) -> str:
        return str(reply.json()["message"])

    def limited_for(self, reply: httpx.Response) -> float | None:
        if reply.status_code not in (403, 429):
            return None
        if "retry-after" in reply.headers:
            return seconds(reply, "retry-after")
        if reply.headers.get("x-ratelimit-remaining") == "0":
            return until(seconds(reply, "x-ratelimit-reset"))
        return SECONDARY_WAIT if reply.status_code == 429 or "rate limit" in reply.text else None

    def hosts(self, url: str) -> bool:
        site = self.settings.url.removesuffix("/api/v3") or "https://github.com"
        return url.startswith(f"{site}/user-attachments/")


def _receipt(issue: Any) -> Receipt:
    return Receipt(f"#{issue['number']}", issue["html_url"])
