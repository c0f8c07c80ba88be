"""A stand-in for GitHub's GraphQL API, for the real `gh`, which reaches it through a private Unix socket."""

import json
import re
import socketserver
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

TOKEN = "made-up"
REPOSITORY = {
    "id": "R_1",
    "name": "app",
    "owner": {"login": "acme"},
    "hasIssuesEnabled": True,
    "viewerPermission": "WRITE",
    "defaultBranchRef": {"name": "main"},
    "parent": None,
}


class GitHub:
    """The repository acme/app. Its git data is the bare repository `remote`."""

    def __init__(self, folder, remote):
        self.issues = {}  # Labels, by number.
        self.pulls = []
        self.socket = f"{folder}/api"
        Path(folder, "config.yml").write_text(f"http_unix_socket: {self.socket}\n")
        self.env = {
            "GH_CONFIG_DIR": folder,
            "GH_TOKEN": TOKEN,
            "GIT_ALLOW_PROTOCOL": "file",
            "GH_HOST": "github.localhost",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{remote}.insteadOf",
            "GIT_CONFIG_VALUE_0": "http://github.localhost/acme/app.git",
        }

    def add_pull(self, branch, state="OPEN", **fields):
        number = 100 + len(self.pulls)
        url = f"http://github.localhost/acme/app/pull/{number}"
        self.pulls.append({"number": number, "headRefName": branch, "state": state, "url": url, **fields})
        return self.pulls[-1]

    def answer(self, operation, variables):
        match operation:
            case "RepositoryInfo":
                return {"repository": REPOSITORY}
            case "RepositoryNetwork":
                return {"viewer": {"login": "acme"}, "repo_000": REPOSITORY}
            case "IssueList":
                return {
                    "repository": {"hasIssuesEnabled": True, "issues": self.page(self.labelled(), variables)}
                }
            case "IssueSearch":
                page = self.page(self.labelled(*re.findall(r"label:(\S+)", variables["query"])), variables)
                page["issueCount"] = page.pop("totalCount")
                return {"repository": {"hasIssuesEnabled": True}, "search": page}
            case "PullRequestList" | "PullRequestForBranch":
                branch = variables.get("headBranch") or variables.get("headRefName")
                states = variables.get("state") or variables["states"]
                found = [p for p in self.pulls if p["state"] in states and branch in (None, p["headRefName"])]
                return {"repository": {"pullRequests": self.page(found[::-1], variables)}}
            case "PullRequestCreate":
                fields = dict(variables["input"])
                pull = self.add_pull(fields.pop("headRefName"), **fields)
                return {"createPullRequest": {"pullRequest": {"id": "PR_1", "url": pull["url"]}}}
        raise NotImplementedError(operation, variables)

    def labelled(self, *labels):
        return [{"number": number} for number, has in self.issues.items() if set(labels) <= set(has)]

    @staticmethod
    def page(nodes, variables):
        start = int(variables.get("endCursor") or variables.get("after") or 0)
        end = start + variables.get("limit", 30)
        info = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        return {"totalCount": len(nodes), "nodes": nodes[start:end], "pageInfo": info}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        operation = re.search(r"(?:query|mutation) (\w+)", request["query"])[1]
        if self.headers["Authorization"] != f"token {TOKEN}":
            status, reply = 401, {"message": "Bad credentials"}
        else:
            status, reply = 200, {"data": self.server.github.answer(operation, request.get("variables", {}))}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(remote):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        github = GitHub(folder, remote)
        with socketserver.ThreadingUnixStreamServer(github.socket, Handler) as server:
            server.github = github
            threading.Thread(target=server.serve_forever, args=[0.02]).start()
            try:
                yield github
            finally:
                server.shutdown()
