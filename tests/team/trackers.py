"""GitHub, Jira and Linear on loopback. Replies hold the documented fields that dad reads, two to a page."""

import json
import re
import threading
import time
from base64 import b64encode
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import graphql

PAGE = 2
TOKEN = "made-up"


@dataclass
class Ticket:
    number: int
    title: str
    text: str | None
    comments: list = field(default_factory=list)
    files: list = field(default_factory=list)
    parent: int = 0
    open: bool = True


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply, headers = self.server.answer(self, body)
        kind = "application/octet-stream" if isinstance(reply, bytes) else "application/json"
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(ConnectionError):  # Its client was killed.
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


class Service(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tickets, self.files, self.requests = {}, {}, []
        self.next_replies = deque()
        self.before_write = self.after_write = lambda: None  # Each may give the reply instead.

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def settings(self):
        return {"kind": self.kind, "project": self.project, "url": self.url}

    @property
    def table(self):
        return "[team.tracker]\n" + "".join(f'{name} = "{value}"\n' for name, value in self.settings.items())

    def add(self, title, text=None, **fields):
        number = len(self.tickets) + 1
        return self.tickets.setdefault(number, Ticket(number, title, text, **fields))

    def attach(self, ticket, name, data):
        self.files[f"{self.uploads}/{name}"] = data
        ticket.files.append(name)

    def key(self, ticket):
        return f"ENG-{ticket.number}"

    def ticket(self, key):
        return self.tickets.get(int(re.search(r"\d+$", key)[0]))

    def children(self, ticket):
        return [each for each in self.tickets.values() if each.parent == ticket.number]

    def described(self, ticket):
        links = "".join(f"\n![shot]({self.url}{self.uploads}/{name})" for name in ticket.files)
        return ticket.text and ticket.text + links

    def answer(self, request, body):
        path, query = urlsplit(request.path).path, dict(parse_qsl(urlsplit(request.path).query))
        self.requests.append((request.command, path, request.headers["Authorization"]))
        if self.next_replies:
            return self.next_replies.popleft()
        if request.command == "PUT":
            self.files[path] = body
            return 200, b"", {}
        if request.headers["Authorization"] != self.authorization:
            return self.signed_out
        if path in self.files:
            return 200, self.files[path], {}
        if request.command == "GET" or b'"query":"query' in body:
            return self.route(request, path, query, body)
        if instead := self.before_write():
            return instead
        reply = self.route(request, path, query, body)
        return self.after_write() or reply


class GitHub(Service):
    kind, project, uploads = "github", "acme/app", "/user-attachments/files"
    authorization, env = f"Bearer {TOKEN}", (("GITHUB_TOKEN", TOKEN),)
    signed_out = 401, {"message": "Bad credentials", "status": "401"}, {}

    def limited(self, seconds):
        headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time() + seconds)}
        return 403, {"message": "API rate limit exceeded for user ID 1."}, headers

    def key(self, ticket):
        return f"#{ticket.number}"

    def issue(self, ticket):
        children = self.children(ticket)
        return {
            "number": ticket.number,
            "html_url": f"{self.url}/acme/app/issues/{ticket.number}",
            "repository_url": f"{self.url}/repos/acme/app",
            "state": "open" if ticket.open else "closed",
            "title": ticket.title,
            "body": self.described(ticket),
            "sub_issues_summary": {"total": len(children), "completed": 0, "percent_completed": 0},
        }

    def comments(self, ticket):
        page = self.issue(ticket)["html_url"]
        return [
            {
                "body": text,
                "html_url": f"{page}#issuecomment-{n}",
                "user": {"login": "someone"} if n else None,
            }
            for n, text in enumerate(ticket.comments)
        ]

    def page(self, items, path, query):
        number = int(query.get("page", 1))
        link = {"Link": f'<{self.url}{path}?page={number + 1}>; rel="next"'} if items[number * PAGE :] else {}
        return 200, items[(number - 1) * PAGE : number * PAGE], link

    def route(self, request, path, query, body):
        match request.command, path.removeprefix("/repos/acme/app").split("/")[1:]:
            case "GET", []:
                return 200, {"full_name": "acme/app"}, {}
            case "GET", ["issues"]:
                return self.page([self.issue(each) for each in self.tickets.values()], path, query)
            case "POST", ["issues"]:
                return 201, self.issue(self.add(json.loads(body)["title"], json.loads(body)["body"])), {}
            case "GET", ["issues", key] if self.ticket(key):
                return 200, self.issue(self.ticket(key)), {}
            case "GET", ["issues", key, "sub_issues"]:
                return self.page([self.issue(each) for each in self.children(self.ticket(key))], path, query)
            case "GET", ["issues", key, "comments"]:
                return self.page(self.comments(self.ticket(key)), path, query)
            case "POST", ["issues", key, "comments"]:
                self.ticket(key).comments.append(json.loads(body)["body"])
                return 201, self.comments(self.ticket(key))[-1], {}
        return 404, {"message": "Not Found", "status": "404"}, {}


class Jira(Service):
    kind, project, uploads = "jira", "ENG", "/rest/api/2/attachment/content"
    authorization = "Basic " + b64encode(f"test@example.invalid:{TOKEN}".encode()).decode()
    env = (("JIRA_EMAIL", "test@example.invalid"), ("JIRA_API_TOKEN", TOKEN))
    signed_out = 401, b"Client must be authenticated to access this resource.", {}

    def limited(self, seconds):
        return 429, {"errorMessages": ["Rate limit exceeded."]}, {"Retry-After": seconds}

    def issue(self, ticket):
        files = [{"filename": name, "content": f"{self.url}{self.uploads}/{name}"} for name in ticket.files]
        fields = {"summary": ticket.title, "description": ticket.text, "attachment": files}
        return {"id": str(ticket.number), "key": self.key(ticket), "fields": fields}

    def search(self, query):
        found, start = list(self.tickets.values()), int(query.get("nextPageToken", 0))
        if parent := re.match(r'parent = "(.*?)" AND statusCategory != Done', query["jql"]):
            found = [each for each in self.children(self.ticket(parent[1])) if each.open]
        more = {"nextPageToken": str(start + PAGE)} if found[start + PAGE :] else {}
        return {
            "issues": [self.issue(each) for each in found[start : start + PAGE]],
            "isLast": not more,
            **more,
        }

    def route(self, request, path, query, body):
        match request.command, path.removeprefix("/rest/api/2/").split("/"):
            case "GET", ["project", "ENG"]:
                return 200, {"key": "ENG", "name": "Engineering"}, {}
            case "GET", ["search", "jql"]:
                return 200, self.search(query), {}
            case "POST", ["issue"]:
                fields = json.loads(body)["fields"]
                made = self.add(fields["summary"], fields["description"])
                return 201, {"id": str(made.number), "key": self.key(made)}, {}
            case "GET", ["issue", key] if self.ticket(key):
                return 200, self.issue(self.ticket(key)), {}
            case "GET", ["issue", key, "comment"]:
                author, start = {"displayName": "Someone"}, int(query["startAt"])
                every = [
                    {"id": str(n), "body": t, "author": author}
                    for n, t in enumerate(self.ticket(key).comments)
                ]
                page = {"startAt": start, "maxResults": PAGE, "total": len(every)}
                return 200, {**page, "comments": every[start : start + PAGE]}, {}
            case "POST", ["issue", key, "comment"]:
                self.ticket(key).comments.append(json.loads(body)["body"])
                return 201, {"id": str(len(self.ticket(key).comments) - 1)}, {}
            case "POST", ["issue", key, "attachments"] if request.headers["X-Atlassian-Token"] == "no-check":
                head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
                [part] = message_from_bytes(head + body).get_payload()
                self.attach(self.ticket(key), part.get_filename(), part.get_payload(decode=True))
                return 200, self.issue(self.ticket(key))["fields"]["attachment"][-1:], {}
        missing = "Issue does not exist or you do not have permission to see it."
        return 404, {"errorMessages": [missing], "errors": {}}, {}


class Linear(Service):
    kind, project, uploads = "linear", "ENG", "/uploads"
    authorization, env = TOKEN, (("LINEAR_API_KEY", TOKEN),)
    signed_out = 401, {"errors": [{"message": "Authentication required, not authenticated"}]}, {}
    schema = graphql.build_schema(Path(__file__).with_name("linear.graphql").read_text())

    def limited(self, seconds):
        reset = int((time.time() + seconds) * 1000)
        headers = {"X-RateLimit-Requests-Remaining": 0, "X-RateLimit-Requests-Reset": reset}
        return (
            400,
            {"errors": [{"message": "Rate limit exceeded", "extensions": {"code": "RATELIMITED"}}]},
            headers,
        )

    def connection(self, items):
        def page(_, after=None, **__):
            end = int(after or 0) + PAGE
            return {
                "nodes": items[end - PAGE : end],
                "pageInfo": {"hasNextPage": end < len(items), "endCursor": end},
            }

        return page

    def comments(self, ticket):
        return [
            {
                "body": text,
                "url": f"{self.url}/issue/{self.key(ticket)}#comment-{n}",
                "createdAt": f"2026-01-{n + 10}",
            }
            for n, text in enumerate(ticket.comments)
        ]

    def issue(self, ticket):
        if not ticket:
            raise graphql.GraphQLError("Entity not found: Issue", extensions={"userError": True})
        return {
            "identifier": self.key(ticket),
            "url": f"{self.url}/issue/{self.key(ticket)}",
            "title": ticket.title,
            "description": self.described(ticket),
            "state": {"type": "started" if ticket.open else "completed"},
            "attachments": self.connection([]),
            "children": self.connection([self.issue(each) for each in self.children(ticket)]),
            "comments": self.connection(self.comments(ticket)[::-1]),
        }

    def comment(self, _, input):
        self.ticket(input["issueId"]).comments.append(input["body"])
        return {"success": True, "comment": self.comments(self.ticket(input["issueId"]))[-1]}

    def slot(self, _, filename, **__):
        url = f"{self.url}{self.uploads}/{filename}"
        return {"success": True, "uploadFile": {"uploadUrl": url, "assetUrl": url, "headers": []}}

    def route(self, request, path, query, body):
        def marked(_, filter):
            words = filter["description"]["contains"]
            return {
                "nodes": [self.issue(each) for each in self.tickets.values() if words in (each.text or "")]
            }

        def create(_, input):
            return {"success": True, "issue": self.issue(self.add(input["title"], input["description"]))}

        root = {
            "issue": lambda _, id: self.issue(self.ticket(id)),
            "issues": marked,
            "teams": lambda _, filter: {
                "nodes": [{"id": "1", "name": "Engineering"}] * (filter["key"]["eq"] == "ENG")
            },
            "issueCreate": create,
            "commentCreate": self.comment,
            "fileUpload": self.slot,
        }
        asked = json.loads(body)
        result = graphql.graphql_sync(self.schema, asked["query"], root, variable_values=asked["variables"])
        return 200, result.formatted, {}
