"""`dad hooks`: editing users' own settings."""

import json
import os
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dad.agents import gemini, jsonc
from dad.agents.installs import INSTALLS
from dad.agents.shared_hooks import command

THEIRS = """// My settings
{
\t"theme": "a // b", /* keep */
\t"hooks": {
\t\t"SessionStart": [
\t\t\t{"hooks": [{"type": "command", "command": "mine"}]} // first
\t\t],
\t\t"Other": []
\t},
\t"last": 1.50 // the end
}
"""
SETTINGS = ["claude", "codex", "gemini", "devin"]


@pytest.fixture
def env(tmp_path):
    return {"HOME": str(tmp_path), "PATH": str(tmp_path)}


def saved(kind, env, content):
    path = INSTALLS[kind].path(env)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())
    return path


@pytest.mark.parametrize("kind", SETTINGS)
@pytest.mark.parametrize("content", [THEIRS, "\ufeff" + THEIRS.replace("\n", "\r\n"), '{"a":1}', "{}\n"])
def test_uninstall_gives_back_the_same_bytes(kind, env, content):
    path = saved(kind, env, content)
    INSTALLS[kind].install(env)
    installed = path.stat()
    assert jsonc.loads(path.read_text("utf-8-sig"))["hooks"]["SessionStart"][-1]["hooks"][0][
        "command"
    ] == command(kind)
    INSTALLS[kind].install(env)
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (installed.st_ino, installed.st_mtime_ns)
    INSTALLS[kind].uninstall(env)
    assert path.read_bytes() == content.encode()


def test_a_users_hook_in_dads_rule_is_kept(env):
    both = [{"command": command("devin")}, {"command": "mine"}]
    path = saved("devin", env, json.dumps({"hooks": {"Stop": [{"hooks": both}]}}))
    INSTALLS["devin"].uninstall(env)
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": both[1:]}]}}


def test_racing_installs_through_a_link_add_each_hook_once(env, tmp_path):
    path, target = saved("gemini", env, "{}"), tmp_path / "dotfiles.json"
    path.rename(target)
    path.symlink_to(target)
    with ThreadPoolExecutor() as pool:
        list(pool.map(gemini.SETTINGS.install, [env] * 4))
    assert path.is_symlink()
    assert {len(rules) for rules in json.loads(target.read_text())["hooks"].values()} == {1}


def test_uninstall_lasts(env):
    gemini.SETTINGS.ensure(env)
    assert "DAD_HOOKS" in gemini.SETTINGS.path(env).read_text()
    gemini.SETTINGS.uninstall(env)
    gemini.SETTINGS.ensure(env)
    assert "DAD_HOOKS" not in gemini.SETTINGS.path(env).read_text()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1,\n}', "is not valid JSON"),
        ("[]", "must hold an object"),
        ('{"hooks": {"Stop": 1}}', "must be a list"),
    ],
)
def test_a_file_that_cannot_be_understood_is_left_alone(deck, content, cause):
    path = saved("claude", deck.env, content)
    ran = deck.run("hooks", "install", check=False)
    assert ran.returncode == 1
    assert ran.stderr.startswith(f"Failed to install claude-code hooks: {path}")
    assert cause in ran.stderr
    assert path.read_text() == content


@pytest.mark.parametrize(
    ("version", "newer"),
    [("2.0.30", set()), ("2.1.78", {"StopFailure"}), ("2.1.358", {"StopFailure", "Interrupt"})],
)
def test_claude_gets_only_the_events_that_its_release_knows(env, tmp_path, version, newer):
    (tmp_path / "claude").write_text(f"#!/bin/sh\necho '{version} (Claude Code)'\n")
    (tmp_path / "claude").chmod(0o755)
    INSTALLS["claude"].install(env)
    installed = json.loads(INSTALLS["claude"].path(env).read_text())["hooks"]
    assert installed.keys() & {"Stop", "StopFailure", "Interrupt"} == {"Stop", *newer}


def test_codex_trusts_dads_hooks_only(env):
    path = saved("codex", env, THEIRS)
    config = path.with_name("config.toml")
    config.write_text(
        theirs := '# Mine\nmodel = "m"\n\n[hooks.state."elsewhere:stop:0:0"]\ntrusted_hash = "x"\n'
    )
    assert "Trusted hooks: 11" in INSTALLS["codex"].install(env)
    state = tomllib.loads(config.read_text())["hooks"]["state"]
    assert f"{path}:session_start:1:0" in state
    assert f"{path}:session_start:0:0" not in state
    config.write_text(
        config.read_text().replace(
            'stop:0:0"]\ntrusted_hash = "s', 'stop:0:0"]\nenabled = false\ntrusted_hash = "s'
        )
    )
    assert "turned off" in INSTALLS["codex"].install(env)[-1]
    INSTALLS["codex"].uninstall(env)
    assert config.read_text().strip() == theirs.strip()


@pytest.mark.parametrize("kind", ["opencode", "pi"])
def test_plugins_come_and_go(deck, kind):
    deck.run("hooks", "install", "--agent", kind)
    assert "DAD_HOOKS" in INSTALLS[kind].path(deck.env).read_text()
    deck.run("hooks", "uninstall", "--agent", kind)
    assert not INSTALLS[kind].path(deck.env).exists()


def test_orchestrator_setup_needs_pi(deck):
    assert "npm install" in deck.run("orchestrator", "setup", check=False, env={"PATH": str(deck.bin)}).stderr
    os.symlink("/bin/true", deck.bin / "pi")
    deck.run("orchestrator", "setup")
    assert INSTALLS["pi"].path(deck.env).exists()


def test_an_installed_hook_does_nothing_outside_a_deck():
    ran = subprocess.run(["/bin/sh", "-c", command("gemini")], env={}, capture_output=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")


GAPS = st.sampled_from(["", " ", "\n  ", " /* a, ] */ ", ' // b, "\n'])


@given(st.lists(st.tuples(GAPS, GAPS), min_size=1, max_size=4), st.integers(0, 3))
def test_edits_keep_every_comment(gaps, index):
    text = "[" + ",".join(f"{before}{i}{after}" for i, (before, after) in enumerate(gaps)) + "]"
    values, index = list(range(len(gaps))), index % len(gaps)
    for edited, expected in [
        (jsonc.add(text, (), {"x": 1}), [*values, {"x": 1}]),
        (jsonc.remove(text, (index,)), values[:index] + values[index + 1 :]),
    ]:
        assert jsonc.loads(edited) == expected
        assert [edited.count(comment) for comment in ("/* a, ] */", '// b, "')] == [
            text.count("/*"),
            text.count("//"),
        ]
