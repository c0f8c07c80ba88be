import json
import os
import plistlib
import shlex
import subprocess

import pytest

from dad.local import service


def test_init_then_validate(deck):
    assert "No .dot-agent-deck.toml found in ." in deck.run("validate", check=False).stderr
    subprocess.run(["git", "init", "-q"], cwd=deck.project, env=deck.env, check=True)
    assert deck.run("init").stdout.splitlines() == [
        "Created ./.dot-agent-deck.toml",
        "Excluded .dot-agent-deck/ in .git/info/exclude",
    ]
    assert deck.run("validate", "--path", deck.project, cwd="/").stdout == "Config is valid.\n"
    file = deck.project / ".dot-agent-deck.toml"
    file.write_text(file.read_text().replace("\nstart", "\nstrat"))
    ran = deck.run("validate", check=False)
    assert ran.returncode == 1
    assert "[error] 'team': orchestration must have exactly one role with start = true" in ran.stderr
    assert "[warning] 'team': unknown key 'strat' is ignored; did you mean 'start'? (line 14)" in ran.stderr
    file.write_text("oops")
    assert "Failed to parse ./.dot-agent-deck.toml:1: " in deck.run("validate", check=False).stderr


def test_config_get_set_and_list(deck):
    variable = {"DOT_AGENT_DECK_BELL_ON_IDLE": "false"}
    assert "wins over the file" in deck.run("config", "set", "bell.on_idle", "true", env=variable).stderr
    assert deck.run("config", "get", "bell.on_idle").stdout == "true\n"
    assert deck.run("config", "get", "bell.on_idle", env=variable).stdout == "false\n"
    assert [row["key"] for row in deck.json("config", "list") if row["source"] == "file"] == ["bell.on_idle"]
    assert deck.run("config", "get", "nothing", check=False).returncode == 1
    assert "scheduled_tasks" in json.loads(deck.run("config", "schema", "schedules").stdout)["properties"]


@pytest.fixture
def systemctl(deck):
    """Stands in for the service manager, and records what it is asked."""
    if "systemd" not in str(service.manager().path):
        pytest.skip("this system uses launchd")
    (deck.bin / "systemctl").write_text('#!/bin/sh\necho "$@" >> "$HOME/asked"\n')
    (deck.bin / "systemctl").chmod(0o755)
    return deck.home / "asked"


def test_the_service_is_installed_starts_the_deck_and_is_removed(deck, systemctl):
    unit = deck.home / ".config/systemd/user/dad.service"
    deck.run("service", "install", env={"ANTHROPIC_API_KEY": "made-up", "TZ": 'odd "50%"'})
    text = unit.read_text()
    assert "made-up" not in text
    assert 'Environment="TZ=odd \\"50%%\\""' in text
    settings = [line.partition("=") for line in text.splitlines()]
    env = dict(shlex.split(value)[0].split("=", 1) for key, _, value in settings if key == "Environment")
    [command] = (shlex.split(value) for key, _, value in settings if key == "ExecStart")
    subprocess.run(command, env=env | {"HOME": str(deck.home)}, check=True)
    deck.run("daemon", "status")
    deck.run("service", "uninstall")
    assert not unit.exists()
    assert systemctl.read_text().splitlines() == [
        "--user daemon-reload",
        "--user enable --now dad.service",
        "--user disable --now dad.service",
    ]


def test_someone_elses_unit_is_left_alone(deck, systemctl):
    unit = deck.home / ".config/systemd/user/dad.service"
    unit.parent.mkdir(parents=True)
    unit.write_text("mine")
    for verb in "install", "uninstall":
        assert "was not written by dad" in deck.run("service", verb, check=False).stderr
    assert (unit.read_text(), systemctl.exists()) == ("mine", False)


def test_the_launch_agent_starts_the_deck_and_leaves_it_running():
    job = plistlib.loads(service.definition(service.manager("darwin")).encode())
    assert job["ProgramArguments"][-2:] == ["service", "start"]
    assert job["RunAtLoad"] and job["AbandonProcessGroup"]
    assert job["EnvironmentVariables"]["PATH"] == os.environ["PATH"]
