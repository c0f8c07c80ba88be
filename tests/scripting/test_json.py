"""What commands really print with --json, against the published schema."""

import json

import click
import pytest
from jsonschema import Draft202012Validator

from dad.cli.agents import PRIVATE
from dad.cli.main import dad
from tests.harness import ROOT
from tests.team.crew import SUMMARY, Crew, hand
from tests.units.decks import Project, commits

SCHEMA = json.loads((ROOT / "docs/schemas/output.json").read_text())
OF_TEAM_RUNS = [command for command in SCHEMA["properties"] if command.startswith(("team ", "runs"))]


def with_json(context):
    group = context.command
    if any("--json" in param.opts for param in group.params):
        yield context.command_path.removeprefix("dad ")
    for name in group.list_commands(context) if isinstance(group, click.Group) else ():
        if command := group.get_command(context, name):
            yield from with_json(click.Context(command, context, name))


def test_every_command_that_prints_json_has_a_schema():
    assert set(with_json(click.Context(dad, info_name="dad"))) == set(SCHEMA["properties"])


@pytest.fixture
def busy(deck):
    """A deck with something in every listing."""
    app = Project(deck)
    deck.up()
    deck.run_as("orchestrator", "delegate", "--to", "coder", "--task", "@@report Written.@@")
    app.dispatch("fix", commits("fix.txt") + "@@report Fixed.@@", "--single")
    deck.new("asker", prompt="@@ask true@@")
    when = ("--cron", "0 9 1 1 *", "--working-dir", deck.project)
    deck.run("schedule", "add", "--name", "yearly", *when, "--command", "dad-scripted", "--prompt", "Hello")
    deck.run("schedule", "run-now", "--name", "yearly")
    app.wait("fix", state="done")
    deck.wait("asker", until="WaitingForInput")
    deck.until(lambda: deck.call("task.list")[0]["state"] == "done" and deck.call("usage.read"))
    project = deck.project / ".dot-agent-deck.toml"
    project.write_text("misspelt = 1\n" + project.read_text())
    return deck


def check(deck, commands, arguments):
    """Each prints something, with the documented fields and no others."""
    closed = {
        name: record | {"additionalProperties": False, "patternProperties": dict.fromkeys(PRIVATE, True)}
        for name, record in SCHEMA["$defs"].items()
    }
    validator = Draft202012Validator(SCHEMA | {"$defs": closed})
    for command in commands:
        for more in arguments.get(command, [[]]):
            ran = deck.run(*command.split(), *more, "--json", check=False)
            values = list(map(json.loads, ran.stdout.splitlines()))
            assert values and all(values), f"{command} printed nothing to check: {ran.stderr}"
            for value in values:
                validator.validate({command: value})


def test_the_listings_of_a_busy_deck(busy):
    # The host's proxy command fails at once, so that no connection is tried.
    (busy.home / ".ssh").mkdir()
    (busy.home / ".ssh/config").write_text("Host box\n  ProxyCommand false\n")
    (busy.config / "remotes.toml").write_text('[[remotes]]\nname = "box"\nhost = "box"\n')
    arguments = {
        "why": [["asker"]],
        "diff": [["fix"]],
        "dispatch": [["--list-targets"], ["other", "--task", "Hello", "--single"]],
        "remote doctor": [["box"]],
    }
    check(busy, [command for command in SCHEMA["properties"] if command not in OF_TEAM_RUNS], arguments)


def test_the_listings_of_a_team_run(deck):
    crew = Crew(deck)
    crew.script(summary=hand({**SUMMARY, "lessons": [{"text": "Greet in greeting.txt", "evidence": "ls"}]}))
    check(deck, OF_TEAM_RUNS, {"team show": [[crew.end(crew.start())["id"]]]})
