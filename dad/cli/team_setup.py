"""`dad team init`: the questions. Nothing is written to the project until the last is answered."""

import re

import click

from dad.cli.common import printable
from dad.config.team import Tracker
from dad.errors import DadError
from dad.local import team
from dad.trackers import connect

PROJECTS = {"github": "Repository (OWNER/NAME)", "jira": "Project key", "linear": "Team key"}


def _ask(question: str, default: str, *choices: str) -> str:
    kind = click.Choice(choices) if choices else None
    return str(click.prompt(question, default=default, type=kind, show_default=bool(default))).strip()


def guide(directory: str) -> None:
    remote, now = team.origin(directory), team.settings_of(directory)
    click.echo("Press Enter to keep what is in brackets. Ctrl+C leaves the project as it is.\n")
    command = _ask("Command that starts the agents (empty for your default_command)", now.team.command)
    click.echo("\nNothing is published until these pass.")
    checks = {
        "build": _ask("Build command", now.checks.build),
        "lint": _ask("Lint command", now.checks.lint),
        "test": _ask("Test command", now.checks.test or team.likely_test(directory)),
    }
    click.echo()
    publish = _ask("Publish approved work as", now.team.publish, "auto", "pr", "push", "local")
    tracker = _ask_tracker(now.team.tracker, remote)
    click.echo()
    _try_out(directory, tracker)
    if not any(checks.values()):
        click.echo("! With no checks, only the audit and the review stand before publication.")
    click.confirm("\nSave?", default=True, abort=True)
    answers = {
        ("checks",): checks,
        ("team",): {"command": command, "publish": publish},
        ("team", "tracker"): tracker.model_dump(include={"kind", "project", "url"}),
    }
    click.echo(f'Saved {team.save(directory, answers)}. Start a run with: dad team -d "what to do"')


def _ask_tracker(now: Tracker, remote: str) -> Tracker:
    on_github = re.search(r"github\.com[:/](.+?)(\.git)?/?$", remote)
    while True:
        answers = {"kind": (kind := _ask("Task tracker", now.kind, "none", *PROJECTS))}
        if kind != "none":
            known = now if kind == now.kind else Tracker()
            answers["url"] = _ask("Site address", known.url) if kind == "jira" else known.url
            guess = on_github[1] if on_github and kind == "github" else ""
            answers["project"] = _ask(PROJECTS[kind], known.project or guess)
        try:
            return team.tracker_from(answers)
        except DadError as error:
            click.echo(f"✗ {error}")


def _try_out(directory: str, tracker: Tracker) -> None:
    try:
        team.try_sandbox(directory)
        click.echo("✓ The sandbox starts.")
    except DadError as error:
        click.echo(f"✗ {error}")
    try:
        if tracker.kind != "none":
            click.echo(printable(f"✓ The tracker answers: {_sign_in(tracker)}"))
    except DadError as error:
        click.echo(printable(f"✗ {error}"))


def _sign_in(tracker: Tracker) -> str:
    try:
        return team.try_tracker(tracker)
    except DadError as error:
        if not click.confirm(printable(f"✗ {error}\nKeep new credentials in your keyring?"), default=False):
            raise DadError("the tracker cannot be used yet") from None
    for name in connect.NEEDS[tracker.kind]:
        connect.keep(tracker, name, click.prompt(name, hide_input=not name.endswith("EMAIL")))
    return team.try_tracker(tracker)
