"""A project with a bare remote, whose roles are the scripted agent running shell scripts that a test can replace."""

import json
import shlex
import subprocess
from pathlib import Path

from tests.harness import need

APPROVE = {"summary": "Fine.", "verdict": "approved", "evidence": ["read it"]}
REJECT = {**APPROVE, "verdict": "rejected", "findings": ["greeting.txt:1 is too curt"]}
INTAKE = {"summary": "Greet.", "scope": "small", "acceptance": ["greeting.txt says hello"]}
BUILT = {"summary": "Added it.", "evidence": ["cat greeting.txt"]}
SUMMARY = {"summary": "It greets.", "done": ["greeting.txt"], "manual_steps": ["Wave back"]}
COMMIT = "echo hello >> greeting.txt && git add -A && git commit -qm Greet\n"
PROJECT = '[checks]\ntest = "grep -q hello greeting.txt"\n\n[team]\ncommand = "{command}"\n'


def hand(output, *options):
    return shlex.join(["dad", "team", "handoff", "--task", json.dumps(output), *options]) + "\n"


USUAL = {
    "reminder": "",
    "intake": hand(INTAKE),
    "plan": hand({"summary": "One file.", "steps": ["write greeting.txt"]}),
    "build": COMMIT + hand(BUILT),
    "audit": hand(APPROVE),
    "review-qa": hand(APPROVE),
    "review": hand(APPROVE),
    "summary": hand(SUMMARY),
    "solo": COMMIT + hand(SUMMARY),
    "inspect": hand({**BUILT, "findings": ["high: README:1 trusts everyone"]}),
}


class Crew:
    def __init__(self, deck):
        need("bwrap")
        self.deck, self.remote = deck, deck.root / "remote.git"
        self.script(**USUAL)
        patterns = {name: f"/{name}-" for name in USUAL} | {"reminder": "stopped without a hand-off"}
        replies = [[pattern, f"@@bash sh {deck.bin}/{name}.sh@@"] for name, pattern in patterns.items()]
        (deck.bin / "replies.json").write_text(json.dumps(replies))
        self.command = f"dad-scripted --replies {deck.bin}/replies.json"
        self.git("init", "-q")
        self.git("init", "-q", "--bare", self.remote)
        (deck.project / "README").write_text("An app.\n")
        self.configure()
        self.git("remote", "add", "origin", self.remote)
        self.git("push", "-q", "origin", "main")

    def configure(self, more="", text=PROJECT):
        (self.deck.project / ".dot-agent-deck.toml").write_text(text.format(command=self.command) + more)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Configure")

    def git(self, *arguments, at=None):
        command = ["git", "-C", at or self.deck.project, *arguments]
        return subprocess.check_output(command, env=self.deck.env, text=True).strip()

    def script(self, **scripts):
        """The folder is on the PATH, so a sandbox can read it."""
        for name, text in scripts.items():
            draft = self.deck.bin / "draft"
            draft.write_text(text)
            draft.rename(self.deck.bin / f"{name.replace('_', '-')}.sh")

    def gate(self, name):
        return f"until [ -e {self.deck.bin}/{name}.open ]; do sleep 0.05; done\n"

    def hold(self, *stages):
        self.script(**{stage: self.gate(stage) + USUAL[stage] for stage in stages})

    def release(self, name):
        (self.deck.bin / f"{name}.open").touch()

    def start(self, *arguments):
        return self.deck.run("team", *(arguments or ("-d", "Say hello"))).stdout.strip()

    def run(self, id):
        return self.deck.call("team.get", run=id)

    def until(self, id, condition):
        """A run has many steps, so each of them gets the whole time-out."""
        run = self.run(id)
        while not condition(run):
            run = self.deck.until(lambda was=run: (now := self.run(id)) != was and now)
        return run

    def at(self, id, stage):
        """The run once an agent is at work in this stage."""
        self.until(id, lambda run: run["stage"] == stage and run["seats"] and run["seats"][-1]["agent"])
        self.deck.wait(self.run(id)["seats"][-1]["agent"], until="Working")
        return self.run(id)

    def end(self, id, status="done"):
        run = self.until(id, lambda run: run["status"] not in ("queued", "running"))
        assert run["status"] == status, (run["reason"], steps(run), self.deck.describe())
        return run

    @property
    def published(self):
        listing = self.git("for-each-ref", "--format=%(refname:short) %(objectname)", at=self.remote)
        return {name: commit for name, commit in map(str.split, listing.splitlines()) if name != "main"}

    def briefs(self, run, name):
        files = Path(run["dir"], ".dot-agent-deck").glob(f"team-{run['id']}/{name}-*.md")
        return [file.read_text() for file in sorted(files, key=lambda file: file.stat().st_mtime_ns)]


def steps(run):
    return [f"{entry['stage']}:{entry['role']}" for entry in run["ledger"]]
