"""Linear, through its GraphQL API."""

import mimetypes
from typing import Any

import httpx

from dad.core.team.run import Receipt
from dad.errors import DadError
from dad.trackers.tracker import Comment, Issue, Refused, Tracker, seconds, until

API = "https://api.linear.app"
UPLOADS = "https://uploads.linear.app"
TEAM = "query($key: String!) { teams(filter: {key: {eq: $key}}) { nodes { id name } } }"
ISSUE = "query($id: String!) { issue(id: $id) { identifier url title description } }"
PAGE = """query($id: String!, $after: String) { issue(id: $id) {
  page: %s(first: 100, after: $after) { nodes { %s } pageInfo { hasNextPage endCursor } } } }"""
MARKED = (
    "query($mark: String!) { issues(filter: {description: {contains: $mark}}) { nodes { identifier url } } }"
)
CREATE = (
    "mutation($input: IssueCreateInput!) { issueCreate(input: $input) { success issue { identifier url } } }"
)
COMMENT = "mutation($input: CommentCreateInput!) { commentCreate(input: $input) { success comment { url } } }"
UPLOAD = """mutation($type: String!, $name: String!, $size: Int!) {
  fileUpload(contentType: $type, filename: $name, size: $size) {
    success uploadFile { uploadUrl assetUrl headers { key value } } } }"""


class Linear(Tracker):
    label = "Linear"

    async def _ask(self, query: str, **variables: Any) -> Any:
        """The one field that was asked for. An error can come with status 200."""
        writes, body = query.startswith("mutation"), {"query": query, "variables": variables}
        reply = await self.request("POST", f"{self.settings.url or API}/graphql", writes=writes, json=body)
        if errors := reply.json().get("errors"):
            certain = all(error.get("extensions", {}).get("userError") for error in errors)
            message = f"Linear refused: {self.complaint(reply)}"
            raise Refused(message) if certain else DadError(message, "unanswered")
        [answer] = reply.json()["data"].values()
        if writes and not answer["success"]:
            raise Refused("Linear refused the change")
        return answer

    async def _all(self, key: str, connection: str, fields: str) -> list[Any]:
        found, after = [], None
        while True:
            page = (await self._ask(PAGE % (connection, fields), id=key, after=after))["page"]
            found += page["nodes"]
            if not page["pageInfo"]["hasNextPage"]:
                return found
            after = page["pageInfo"]["endCursor"]

    async def _team(self) -> Any:
        if not (teams := (await self._ask(TEAM, key=self.settings.project))["nodes"]):
            raise Refused(f"Linear has no team with the key {self.settings.project}")
        return teams[0]

    async def verify(self) -> str:
        return str((await self._team())["name"])

    async def read(self, key: str) -> Issue:
        issue, comments = await self._ask(ISSUE, id=key), await self.comments(key)
        attached = await self._all(key, "attachments", "title url")
        text = "\n".join(
            [issue["description"] or "", *(f"{each['title']}: {each['url']}" for each in attached)]
        )
        children = [
            child["identifier"]
            for child in await self._all(key, "children", "identifier state { type }")
            if child["state"]["type"] not in ("completed", "canceled", "duplicate")
        ]
        files = self.linked_files(text, *(comment.text for comment in comments))
        return Issue(issue["identifier"], issue["url"], issue["title"], text, comments, files, children)

    async def comments(self, key: str) -> list[Comment]:
        found = await self._all(key, "comments", "body url createdAt user { name }")
        return [
            Comment((each["user"] or {}).get("name", ""), each["body"], each["url"])
            for each in sorted(found, key=lambda each: each["createdAt"])
        ]

    async def create(self, title: str, text: str) -> Receipt:
        fields = {"teamId": (await self._team())["id"], "title": title, "description": text}
        issue = (await self._ask(CREATE, input=fields))["issue"]
        return Receipt(issue["identifier"], issue["url"])

    async def find_created(self, mark: str, since: float) -> Receipt | None:
        found = (await self._ask(MARKED, mark=mark))["nodes"]
        return next((Receipt(issue["identifier"], issue["url"]) for issue in found), None)

    async def reply(self, key: str, markdown: str) -> Receipt:
        made = await self._ask(COMMENT, input={"issueId": key, "body": markdown})
        return Receipt(key, made["comment"]["url"])

    async def upload(self, key: str, name: str, data: bytes) -> Receipt:
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        slot = (await self._ask(UPLOAD, type=kind, name=name, size=len(data)))["uploadFile"]
        headers = {"Content-Type": kind, "Cache-Control": "public, max-age=31536000"}
        headers |= {header["key"]: header["value"] for header in slot["headers"]}
        storage = Linear(self.settings, headers)  # The address is signed, and is not shown the token.
        await storage.request("PUT", slot["uploadUrl"], content=data)
        return Receipt(name, slot["assetUrl"])

    def complaint(self, reply: httpx.Response) -> str:
        return "; ".join(
            error.get("extensions", {}).get("userPresentableMessage") or error["message"]
            for error in reply.json()["errors"]
        )

    def limited_for(self, reply: httpx.Response) -> float | None:
        if reply.status_code != 400 or '"RATELIMITED"' not in reply.text:
            return super().limited_for(reply)
        budgets = [f"x-ratelimit-{name}" for name in ("requests", "endpoint-requests", "complexity")]
        spent = [budget for budget in budgets if reply.headers.get(f"{budget}-remaining") == "0"]
        return until(max((seconds(reply, f"{budget}-reset") for budget in spent), default=0) / 1000)

    def hosts(self, url: str) -> bool:
        return url.startswith(f"{self.settings.url or UPLOADS}/")
