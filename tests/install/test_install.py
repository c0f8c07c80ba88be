"""dad as a stranger installs it: outside the checkout, not as root, and in a home whose path has a space.

DAD_PYTHONS lists the interpreters to try, separated by colons. Any user must be able to run them.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from dad import __version__, processes
from tests.deck.test_claude import REPORTS, allow_waiting, team  # noqa: F401
from tests.harness import PATIENCE, ROOT, TEAM, Deck, until
from tests.real_agents import model  # noqa: F401
from tests.team.crew import COMMIT, PROJECT, SUMMARY, hand

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
PYTHONS = os.environ.get("DAD_PYTHONS", "/usr/bin/python3" if NOBODY else sys.executable).split(":")
INDEX = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("PIP_", "UV_", "SSL_CERT_")) or name.upper().endswith("_PROXY")
}
PACKAGE = "dot-agent-deck-py"


def copy_project(to):
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listed, cwd=ROOT, text=True).split("\0")[:-1]:
        (to / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, to / name)
    return to


class Stranger(Deck):
    """The deck of another user, in its default places. Its sockets refuse us, so all goes through `dad`."""

    def __init__(self, root):
        super().__init__(root)
        self.programs = self.home / ".local/bin"
        self.state = self.home / ".local/state/dad"
        self.uv = shutil.copy(find_uv_bin(), self.root)
        del self.env["DOT_AGENT_DECK_HOME"]
        self.env["PATH"] = f"{self.programs}:{self.env['PATH']}"
        self.machine = self.env | INDEX | {"UV_PYTHON_DOWNLOADS": "never"}

    def take_files(self):
        if NOBODY:
            subprocess.run(["chown", "-hR", "{user}:{group}".format(**NOBODY), self.root], check=True)

    def does(self, *command, env=None, cwd=None):
        ran = subprocess.run(
            command, env=env or self.machine, cwd=cwd or self.project, input="", capture_output=True, text=True,
            **NOBODY,
        )  # fmt: skip
        assert ran.returncode == 0, f"{command}: {ran.stdout}{ran.stderr}{self.log()}"
        return ran

    def run(self, *arguments):
        return self.does(self.programs / "dad", *arguments, env=self.env)

    def installer(self, name):
        """The command that takes `install` and `uninstall`."""
        return [self.uv, "tool"] if name == "uv" else [self.uv, "tool", "run", "--python", PYTHONS[0], "pipx"]

    def describe(self):
        screens = (self.run("read", each["id"]).stdout for each in self.json("ls"))
        return "\n".join([self.run("events").stdout, *screens, self.log()])

    def own_processes(self):
        return processes.tree((), lambda env: env.get("HOME") == str(self.home))

    def close(self):
        self.power_off()
        assert "Traceback" not in self.log(), self.log()


@pytest.fixture
def deck():
    with tempfile.TemporaryDirectory(prefix="a b") as root:  # Others may not enter pytest's directory.
        stranger = Stranger(root)
        yield stranger
        stranger.close()


def upgrade(deck, command):
    """The next command replaces the daemon, and the agents carry on."""
    before = deck.json("daemon", "status")
    deck.does(*command)
    deck.run("send", "coder", "%%say Still here.%%", "--wait", "--timeout", str(PATIENCE))
    assert deck.run("read", "coder", "--last-message").stdout == "Still here.\n"
    after = deck.json("daemon", "status")
    assert after["daemon_pid"] != before["daemon_pid"]
    assert [each["pid"] for each in after["agents"]] == [each["pid"] for each in before["agents"]]


def run_in_the_sandbox(deck, team):  # noqa: F811
    team.on("/solo-", f"%%bash {COMMIT}%%%%bash {hand(SUMMARY)}%%")
    allow_waiting(deck)
    (deck.project / ".dot-agent-deck.toml").write_text(PROJECT.format(command="claude"))
    deck.does("sh", "-c", "git init && git add . && git commit -m start")
    deck.run("team", "-d", "Say hello", "--solo", "developer")
    until(lambda: deck.json("runs")[0]["status"] == "done", deck.describe)
    assert deck.does("git", "show", "team/say-hello:greeting.txt").stdout == "hello\n"


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["uv", "pipx"])
def test_install_use_and_uninstall(deck, team, installer, origin, python):  # noqa: F811
    source = copy_project(deck.root / "source")
    (deck.project / ".dot-agent-deck.toml").write_text(TEAM.replace("dad-scripted", "claude"))
    deck.take_files()
    if origin == "wheel":
        deck.does(deck.uv, "build", "--python", python, cwd=source)  # By way of the sdist.
        [wheel] = source.glob("dist/*.whl")
        wanted = f"{wheel}[mcp,web]"
    else:
        deck.does("sh", "-c", "git init && git add . && git commit -m source", cwd=source)
        wanted = f"{PACKAGE}[mcp,web] @ git+{source.as_uri()}"
    install = [*deck.installer(installer), "install", "--python", python, wanted]
    deck.does(*install)

    assert deck.does("dot-agent-deck", "--version").stdout == f"dot-agent-deck {__version__}\n"
    assert deck.run("docs", "install").stdout == (ROOT / "docs/install.md").read_text()
    assert deck.run("mcp").stderr == ""
    with subprocess.Popen(
        ["dad", "web", "--port", "0"], env=deck.env, stdout=subprocess.PIPE, **NOBODY
    ) as web:
        greeting = web.stdout.readline()
        web.terminate()
    assert b"http://127.0.0.1:" in greeting
    demo = deck.run("demo")
    assert "Approved" in demo.stdout and demo.stderr == ""

    deck.run("up", "--prompt", "Please add a greeting.")
    until(
        lambda: [each["report"] for each in deck.json("tasks")] == [text for _, text in REPORTS],
        deck.describe,
    )
    upgrade(deck, [*install, "--force", *["--reinstall"] * (installer == "uv")])
    shutil.rmtree(source)
    run_in_the_sandbox(deck, team)
    checks = deck.json("doctor")
    assert [each for each in checks if each["verdict"] not in ("PASS", "SKIP")] == []
    version = deck.does(python, "-V").stdout.strip()
    assert version in checks[0]["detail"] and str(deck.home) in checks[0]["detail"]

    deck.run("daemon", "stop", "--force")
    deck.does("sh", "-ec", re.search("for agent in .*", (ROOT / "docs/install.md").read_text())[0])
    deck.does(*deck.installer(installer), "uninstall", PACKAGE)
    until(lambda: not any(map(processes.runs, deck.own_processes())), deck.own_processes)
    assert not list(deck.programs.glob("d*"))


def test_the_wheel_holds_the_package_and_its_manual_and_runs_the_demo(tmp_path):
    source, unpacked = copy_project(tmp_path / "source"), tmp_path / "un packed"
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(unpacked)
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    manual = {name for name in files if name.startswith("docs/") and name.endswith((".md", ".json"))}
    code = {name for name in files if name.startswith("dad/")}
    assert packed == code | {name.replace("docs/", "dad/manual/") for name in manual}

    # A new environment finds the wheel's files, and after them our libraries, but never the checkout.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    [site] = tmp_path.glob("venv/lib/*/site-packages")
    (site / "found.pth").write_text(f"{unpacked}\n{Path(pytest.__file__).parent.parent}\n")

    def dad(*arguments):
        command = [tmp_path / "venv/bin/python", "-m", "dad", *arguments]
        return subprocess.check_output(command, cwd=os.environ["HOME"], stdin=subprocess.DEVNULL, text=True)

    shutil.rmtree(source)
    assert dad("docs", "install") == (ROOT / "docs/install.md").read_text()
    assert json.loads(dad("docs", "schemas/output"))["$defs"]["Agent"]
    assert "Approved" in dad("demo")
