"""`dad doctor` names each fault that we make, and none on a sound machine."""

import json
import os

import pytest

from dad import paths
from tests.harness import DAD, need


def faults(deck, **env):
    ran = deck.run("doctor", "--json", env=env, check=False)
    found = [each for each in json.loads(ran.stdout) if each["verdict"] in ("WARN", "FAIL")]
    assert ran.returncode == any(each["verdict"] == "FAIL" for each in found)
    return "\n".join("{verdict} {check} {detail} {fix}".format(**each) for each in found)


@pytest.fixture
def sound(deck):
    need("bwrap")
    for name in ("dad", "claude"):  # It only looks for them.
        (deck.bin / name).symlink_to(DAD)
    return deck


def test_a_sound_machine_passes_and_is_left_as_it_was(sound):
    before = set(sound.root.rglob("*"))
    assert faults(sound) == ""
    assert set(sound.root.rglob("*")) == before
    sound.up()
    assert faults(sound) == ""
    assert f"PASS  daemon    process {sound.daemon_pid()}" in sound.run("doctor").stdout


def test_a_bare_machine(deck):
    (deck.root / "file").touch()
    found = faults(
        deck, PATH=str(deck.bin), LC_ALL="C", DOT_AGENT_DECK_STATE_DIR=str(deck.root / "file/state")
    )
    for words in (
        "FAIL tmux",
        "apt install tmux",
        "WARN git",
        "WARN sandbox",
        "WARN agents",
        "not UTF-8",
        "FAIL state",
    ):
        assert words in found


def test_every_bad_file_is_named_at_once(sound):
    files = {
        sound.bin / "tmux": "#!/bin/sh\necho tmux 3.2a\n",
        sound.config / "config.toml": "default_comand = 'x'\n",
        sound.config / "keybindings.toml": "[global]\nnothing = 'x'\n",
        sound.config / "schedules.toml": "[[scheduled_tasks\n",
        sound.config / "remotes.toml": "remotes = 1\n",
        sound.config / "agents/mine.toml": "program = 1\n",
        sound.home / ".claude/settings.json": '\ufeff{"disableAllHooks": true}\r\n',
        sound.home / ".gemini/settings.json": "{",
        sound.project / ".dot-agent-deck.toml": "[[orchestrations]]\nname = 'empty'\nroles = []\n",
    }
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    found = faults(sound, TERM="no-such-terminal")
    for words in ("tmux 3.2a", "no-such-terminal", "disableAllHooks", *(path.name for path in files)):
        assert words in found


def test_the_advice_mends_a_deck_that_has_lost_its_hook(sound):
    sound.new("api")
    os.unlink(sound.path(paths.hook_socket))
    os.unlink(sound.state / "kit/hook.py")
    found = faults(sound).splitlines()
    assert [line.split()[1] for line in found] == ["sockets", "hooks"]
    assert all(line.endswith("dad daemon restart") for line in found)
    sound.run("daemon", "restart")
    assert faults(sound) == ""
