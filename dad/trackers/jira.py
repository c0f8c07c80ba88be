"""Jira Cloud, through version 2 of its REST API, in which text is wiki markup."""

import json
import re
import time
from typing import Any

import httpx

from dad.core.team.run import Receipt
from dad.trackers.tracker import Comment, Issue, Tracker


def wiki(markdown: str) -> str:
    """Headings carry over; whatever Jira would take for a macro, a link or a picture stays text."""
    return re.sub(r"(?m)^## ", "h2. ", re.sub(r"[{}\[\]!|]", r"\\\g<0>", markdown))


class Jira(Tracker):
    label = "Jira"

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        url = f"{self.settings.url}/rest/api/2/{path}"
        return (await self.request(method, url, writes=method != "GET", **options)).json()

    def _page(self, key: str, comment: str = "") -> str:
        return f"{self.settings.url}/browse/{key}" + (comment and f"?focusedCommentId={comment}")

    async def verify(self) -> str:
        return str((await self._call("GET", f"project/{self.settings.project}"))["name"])

    async def read(self, key: str) -> Issue:
        issue = await self._call("GET", f"issue/{key}", params={"fields": "summary,description,attachment"})
        key, fields = issue["key"], issue["fields"]
        files = [(each["filename"], each["content"]) for each in fields.get("attachment") or []]
        children = await self._search(
            f'parent = "{key}" AND statusCategory != Done ORDER BY created', "summary"
        )
        return Issue(
            key, self._page(key), fields["summary"], fields.get("description") or "", await self.comments(key),
            [file for file in files if self.hosts(file[1])], [child["key"] for child in children],
        )  # fmt: skip

    async def _search(self, jql: str, fields: str) -> list[Any]:
        found, query = [], {"jql": jql, "fields": fields}
        while True:
            page = await self._call("GET", "search/jql", params=query)
            found += page["issues"]
            if not page.get("nextPageToken"):
                return found
            query["nextPageToken"] = page["nextPageToken"]

    async def comments(self, key: str) -> list[Comment]:
        found: list[Comment] = []
        while True:
            page = await self._call("GET", f"issue/{key}/comment", params={"startAt": len(found)})
            found += [
                Comment(
                    each.get("author", {}).get("displayName", ""), each["body"], self._page(key, each["id"])
                )
                for each in page["comments"]
            ]
            if not page["comments"] or len(found) >= page["total"]:
                return found

    async def create(self, title: str, text: str) -> Receipt:
        where = {"project": {"key": self.settings.project}, "issuetype": {"name": self.settings.issue_type}}
        made = await self._call(
            "POST", "issue", json={"fields": {**where, "summary": title, "description": wiki(text)}}
        )
        return Receipt(made["key"], self._page(made["key"]))

    async def find_created(self, mark: str, since: float) -> Receipt | None:
        minutes = int((time.time() - since) / 60) + 10
        recent = await self._search(
            f"project = {json.dumps(self.settings.project)} AND created >= -{minutes}m", "description"
        )
        keys = (issue["key"] for issue in recent if mark in (issue["fields"].get("description") or ""))
        return next((Receipt(key, self._page(key)) for key in keys), None)

    async def reply(self, key: str, markdown: str) -> Receipt:
        made = await self._call("POST", f"issue/{key}/comment", json={"body": wiki(markdown)})
        return Receipt(key, self._page(key, made["id"]))

    async def upload(self, key: str, name: str, data: bytes) -> Receipt:
        form = {"files": {"file": (name, data)}, "headers": {"X-Atlassian-Token": "no-check"}}
        return Receipt(name, (await self._call("POST", f"issue/{key}/attachments", **form))[0]["content"])

    async def find_upload(self, key: str, name: str) -> Receipt | None:
        return next((Receipt(*file) for file in (await self.read(key)).files if file[0] == name), None)

    def complaint(self, reply: httpx.Response) -> str:
        body = reply.json()
        by_field = (f"{field}: {fault}" for field, fault in body.get("errors", {}).items())
        return "; ".join([*body.get("errorMessages", []), *by_field])

    def hosts(self, url: str) -> bool:
        return url.startswith(f"{self.settings.url}/")
