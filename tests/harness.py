"""A private deck for one test: real tmux, a real daemon, a scratch HOME, and the scripted agent on PATH."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

import psutil
import pytest

from dad import paths, processes, wire
from dad.demo.install import install_scripted_agent

PATIENCE = int(os.environ.get("DAD_TEST_PATIENCE", "60"))
ROOT = Path(__file__).parent.parent
TOOLS = Path(os.environ.get("DAD_TOOLS") or ROOT / ".tools")
DAD = str(Path(sys.executable).with_name("dad"))

TEAM = """
[[orchestrations]]
name = "team"

[[orchestrations.roles]]
name = "orchestrator"
command = "dad-scripted"
start = true

[[orchestrations.roles]]
name = "coder"
command = "dad-scripted"
description = "Writes code"

[[orchestrations.roles]]
name = "reviewer"
command = "dad-scripted"
description = "Reviews code"
clear = false
"""


def need(tool):
    """The path of a program. Without it the test is skipped, except in CI."""
    found = shutil.which(tool, path=f"{TOOLS / 'bin'}:{os.environ['PATH']}:/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")
    return found


def until(condition, what="", timeout=PATIENCE):
    """The first true result of `condition`. `what` may be a function that describes how things stand."""
    give_up, pause = time.monotonic() + timeout, 0.005
    while not (result := condition()):
        if time.monotonic() > give_up:
            pytest.fail(f"waited {timeout} s in vain: {what() if callable(what) else what or condition}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)
    return result


class Deck:
    """Change `env` before the first command to configure the daemon."""

    def __init__(self, root):
        self.root = Path(root)
        self.home, self.project, self.bin = (self.root / name for name in ("home", "project", "bin"))
        for folder in (self.home, self.project, self.root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        install_scripted_agent(self.bin)
        tools = dict.fromkeys(str(Path(need(tool)).parent) for tool in ("tmux", "git"))
        self.env = {
            "HOME": str(self.home),
            "DOT_AGENT_DECK_HOME": str(self.root / "deck"),
            "PATH": ":".join([str(self.bin), *tools, "/usr/bin", "/bin"]),
            "TMUX_TMPDIR": str(self.root / "tmp"),
            "SHELL": "/bin/sh",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )
        self.state, self.config = self.root / "deck/state", self.root / "deck/config"
        self.config.mkdir(parents=True, exist_ok=True)

    def path(self, function, *names):
        """One of `dad.paths`, as this deck sees it."""
        with mock.patch.dict(os.environ, self.env, clear=True):
            return function(*names)

    @property
    def socket(self):
        return self.path(paths.attach_socket)

    def run(self, *arguments, check=True, env=None, cwd=None, input=""):
        """Run `dad`, by default in the project directory."""
        ran = subprocess.run(
            [DAD, *map(str, arguments)], env=self.env | (env or {}), cwd=cwd or self.project, input=input,
            capture_output=True, text=True, timeout=2 * PATIENCE,
        )  # fmt: skip
        assert "Traceback" not in ran.stderr, ran.stderr
        assert not check or ran.returncode == 0, f"dad {arguments} exited {ran.returncode}: {ran.stderr}"
        return ran

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def start(self):
        self.run("tmux", "has-session")
        return self

    def call(self, method, /, **params):
        """Call a daemon that has been started, riding out a restart."""
        return wire.send(self.socket, wire.encode(method, params), retry=PATIENCE)

    def table(self, name):
        """The live records of a table."""
        return self.call("subscribe", tables=[name])[name]

    def agent(self, name):
        return self.call("agent.get", agent=name)

    def new(self, name="", command="dad-scripted", prompt=None, ready=True):
        """Start an agent, and return its id."""
        arguments = ["new", "--name", name, *(["--prompt", prompt] if prompt else []), "--", command]
        id = self.run(*arguments).stdout.strip()
        if ready and not prompt:
            self.wait(id)
        return id

    def up(self, config=TEAM, *arguments):
        """Start an orchestration, wait until it is idle, and return its name."""
        (self.project / ".dot-agent-deck.toml").write_text(config)
        name = self.run("up", *arguments).stdout.strip()
        [run] = (run for run in self.table("runs") if run["name"] == name)
        self.wait(*run["members"].values())
        return name

    def send(self, agent, text):
        return self.call("message.send", agent=agent, text=text)

    def wait(self, *agents, until="Idle"):
        try:
            return self.call("agent.wait", agents=agents, until=until, timeout=PATIENCE)
        except wire.DadError as error:
            pytest.fail(f"{agents} did not become {until}: {error}\n{self.describe()}")

    def until(self, condition, timeout=PATIENCE):
        return until(condition, self.describe, timeout)

    def describe(self):
        journal = (
            f"{each['agent']} {each['kind']} {each['text'][:150]}"
            for each in self.call("journal.read", limit=40)
        )
        screens = (
            f"--- {each['name']}: {each['status']}\n{self.screen(each['id'])}"
            for each in self.call("agent.list")
        )
        return "\n".join([*journal, *screens, self.log()[-3000:]]).replace("\n\n", "\n")

    def log(self):
        return "".join(
            file.read_text()
            for file in (self.state / "daemon.log", self.state / "daemon.err")
            if file.exists()
        )

    def screen(self, agent):
        return self.call("agent.read", agent=agent)

    def tmux(self, *arguments, check=True):
        command = ["tmux", "-N", "-u", "-S", self.path(paths.tmux_socket), *arguments]
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, check=check
        ).stdout.rstrip("\n")

    def keys(self, agent, *keys):
        self.tmux("send-keys", "-t", self.agent(agent)["tmux_pane"], *keys)

    def transcript(self, agent=None, kind="user"):
        """Rows of the scripted agents' own records, oldest first: `user`, `tool`, `answer` or `context`."""
        pane = agent if agent is None or agent.isdigit() else self.agent(agent)["id"]
        lines = [
            line
            for file in self.state.glob("kit/scripted-*.jsonl")
            for line in file.read_text().split("\n")[:-1]
        ]
        rows = [row for row in map(json.loads, lines) if row["type"] == kind and pane in (None, row["pane"])]
        return sorted(rows, key=lambda row: row["at"])

    def prompts(self, agent):
        """Every prompt that was submitted to a scripted agent, in all of its conversations."""
        return [row["message"]["content"] for row in self.transcript(agent)]

    def prompt_with(self, agent, words):
        return self.until(lambda: next((prompt for prompt in self.prompts(agent) if words in prompt), None))

    def pane_env(self, agent):
        """What makes a command act for an agent's pane."""
        env = psutil.Process(self.agent(agent)["pid"]).environ()
        return {name: value for name, value in env.items() if name.startswith(paths.PREFIX)}

    def run_as(self, agent, *arguments, **options):
        return self.run(*arguments, env=self.pane_env(agent), **options)

    def daemon_pid(self):
        return self.call("daemon.ping")["daemon_pid"]

    def kill_daemon(self):
        """SIGKILL it. While there are agents, the deck server starts another."""
        daemon = psutil.Process(self.daemon_pid())
        daemon.send_signal(signal.SIGKILL)
        until(lambda: not processes.runs(daemon))

    def own_processes(self):
        """Everything that this deck started: each has its home in its environment."""
        home = self.env["DOT_AGENT_DECK_HOME"]
        return processes.tree((), lambda env: env.get("DOT_AGENT_DECK_HOME") == home)

    def command_lines(self):
        found = []
        for process in self.own_processes():
            with suppress(psutil.Error):
                found.append(process.cmdline())
        return found

    def power_off(self):
        """End it all at once, as a power cut does."""
        while found := [process for process in self.own_processes() if processes.runs(process)]:
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for process in found:
                    with suppress(psutil.Error):
                        process.send_signal(number)
            time.sleep(0.01)

    def close(self):
        self.power_off()
        if (link := Path(self.path(paths.run))).is_symlink():
            link.unlink()
        assert "Traceback" not in self.log(), self.log()
