"""`remote add` and `remote upgrade`, with real installs. The host needs the package index."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

from dad import __version__
from dad.remote import install, installer, wheel
from tests.harness import ROOT, TEAM, need


@pytest.fixture(scope="session")
def uv(tmp_path_factory):
    """uv itself, not a version manager's shim, with one download cache for every test."""
    beside = Path(sys.executable).with_name("uv")
    base = tmp_path_factory.getbasetemp()
    cache = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "uv-cache"
    return str(beside if beside.exists() else need("uv")), str(cache)


@pytest.fixture
def box(laptop, uv):
    box = laptop.host("box")
    (box.bin / "uv").symlink_to(uv[0])
    box.configure("echo 'Welcome to box'", UV_CACHE_DIR=uv[1], UV_PYTHON_DOWNLOADS="never")
    return box


@pytest.fixture
def source(tmp_path):
    """A copy of the project that differs from the running build, as a later one would."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "node_modules"))
    (copy / "dad/later.py").write_text("LATER = True\n")
    return copy


def installed(box, uv, how, source):
    """The `dad` of a new environment, whose source is then removed unless it is a checkout."""
    env = source.with_name("environment")

    def call(*command):
        subprocess.run(command, env=box.env, cwd=source, check=True, capture_output=True)

    call(uv[0], "venv", "--python", sys.executable, env)
    if how == "wheel":
        call(uv[0], "build", "--wheel", "--python", sys.executable)
        what = list(source.glob("dist/*.whl"))
    elif how == "git":
        call("sh", "-c", "git init && git add . && git commit -m source")
        what = [f"git+{source.as_uri()}"]
    else:
        what = ["--editable", source]
    call(uv[0], "pip", "install", "--python", env, *what)
    if how != "checkout":
        shutil.rmtree(source)
    return env / "bin/dad"


def run(laptop, program, *arguments):
    done = subprocess.run([program, *arguments], env=laptop.env, capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stderr
    return done


def has_later_code(box):
    return bool(list(box.current.glob("lib/*/site-packages/dad/later.py")))


def test_add_then_upgrade_with_a_team_in_mid_task(laptop, box, uv, source):
    theirs = box.home / ".local/bin/dot-agent-deck"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("another program")
    added = laptop.run("remote", "add", "box", "box")
    assert added.stdout.startswith(f"Added remote 'box' (ssh: box, version {__version__}).")
    assert "Uploading" in added.stderr and f"Leaving {theirs} alone" in added.stderr
    assert theirs.read_text() == "another program"
    assert run(box, theirs.with_name("dad"), "--version").stdout == f"dad {__version__}\n"
    assert not box.own_processes(), "adding a host starts nothing on it"

    (box.project / ".dot-agent-deck.toml").write_text(TEAM)
    laptop.run("up", "--on", "box", "--dir", box.project)
    laptop.run(
        "send", "box:orchestrator", "@@delegate coder %%bash touch began%% %%until go%% %%report fine%%@@"
    )
    box.until((box.project / "began").exists)
    agents, old = {agent["id"]: agent["pid"] for agent in box.table("agents")}, box.current.resolve()

    run(laptop, installed(box, uv, "checkout", source), "remote", "upgrade", "box")
    assert has_later_code(box) and old.exists()
    assert str(box.current.resolve()) in psutil.Process(box.daemon_pid()).cmdline()[0]
    assert {agent["id"]: agent["pid"] for agent in box.table("agents")} == agents
    assert laptop.json("remote", "list")[0]["upgraded_at"]

    (box.project / "go").touch()
    box.prompt_with("orchestrator", "fine")
    box.until(lambda: [task["state"] for task in laptop.json("tasks", "--on", "box")] == ["done"])


@pytest.mark.parametrize("how", ["wheel", "git"])
def test_an_installed_copy_installs_itself(laptop, box, uv, source, how):
    program = installed(box, uv, how, source)
    run(laptop, program, "remote", "add", "box", "box")
    assert has_later_code(box)
    assert "already there" in run(laptop, program, "remote", "upgrade", "box").stderr
    box.wait(laptop.run("new", "--on", "box", "--", "dad-scripted").stdout.strip().removeprefix("box:"))


def test_adding_over_the_api(laptop, box):
    assert laptop.start().call("host.add", name="web", target="box")["id"] == "web"
    laptop.until(lambda: laptop.state_of("web") == "stopped")


@pytest.mark.slow
def test_a_host_without_uv_uses_pip(laptop):
    box = laptop.host("box")
    assert "with pip" in laptop.run("remote", "add", "box", "box").stderr
    assert run(box, box.home / ".local/bin/dad", "--version").stdout == f"dad {__version__}\n"


def test_a_failed_install_changes_nothing(laptop, box, tmp_path):
    box.share_build()
    laptop.run("remote", "add", "box", "box", "--no-install")
    registry = (laptop.config / "remotes.toml").read_text()
    box.configure(UV_OFFLINE="1", UV_CACHE_DIR=str(tmp_path / "empty"))
    for command in (["upgrade", "box"], ["add", "again", "box"]):
        failed = laptop.run("remote", *command, check=False)
        assert failed.returncode == 1 and "the host keeps what it had" in failed.stderr
    assert box.current.readlink() == Path(sys.prefix)
    assert not list(box.current.parent.glob("builds/*"))
    assert (laptop.config / "remotes.toml").read_text() == registry


def test_no_install_finds_a_copy_or_says_that_there_is_none(laptop):
    box = laptop.host("box")
    assert (
        "not found on the host"
        in laptop.run("remote", "add", "box", "box", "--no-install", check=False).stderr
    )
    (box.bin / "dad").symlink_to(Path(sys.executable).with_name("dad"))
    laptop.run("remote", "add", "box", "box", "--no-install")
    assert json.loads(laptop.run("remote", "list", "--json").stdout)[0]["binary"] == str(box.bin / "dad")
    assert laptop.run("remote", "doctor", "box").stdout.endswith("Overall: PASS\n")


def test_an_old_tmux_stops_it_before_anything_is_uploaded(laptop):
    box = laptop.host("box")
    (box.bin / "tmux").write_text("#!/bin/sh\necho tmux 3.2a\n")
    (box.bin / "tmux").chmod(0o755)
    failed = laptop.run("remote", "add", "box", "box", check=False)
    assert failed.returncode == 1 and "tmux 3.3 or newer, and has tmux 3.2a" in failed.stderr
    assert not box.current.parent.exists()


@pytest.mark.parametrize(
    ("found", "advice"),
    [
        ({"packages": "apt-get", "python": "python3", "venv": "yes"}, "sudo apt-get install tmux"),
        ({"packages": "brew", "tmux": "tmux 3.5a"}, "brew install python3"),
        ({"packages": "apt-get", "tmux": "tmux next-3.7", "python": "python3"}, "python3-venv"),
    ],
)
def test_what_a_host_lacks_comes_with_the_way_to_get_it(found, advice):
    [lack] = install.shortcomings(found)
    assert advice in lack


def test_the_wheel_is_the_same_each_time_and_has_the_data_files(tmp_path):
    first, second = wheel.repack(), wheel.repack()
    assert first == second
    (tmp_path / first.name).write_bytes(first.data)
    names = zipfile.ZipFile(tmp_path / first.name).namelist()
    assert "dad/tmux/deck.conf" in names and not any("__pycache__" in name for name in names)


def test_old_builds_go_unless_something_runs_from_them(tmp_path):
    need("ps")
    for age in range(6):
        (tmp_path / f"build{age}").mkdir()
        (marker := tmp_path / f"build{age}/verified").touch()
        os.utime(marker, (1000 - age, 1000 - age))
    with subprocess.Popen(["sh", "-c", "read _", tmp_path / "build5/bin/python"], stdin=subprocess.PIPE):
        installer.prune(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["build0", "build1", "build2", "build5"]
