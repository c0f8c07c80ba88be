"""Hooks in an agent's own settings, for launchers that get round dad's own way in."""

import os
import shutil
import sys
from typing import Literal

import click

from dad.errors import DadError

agent_option = click.option(
    "--agent",
    type=click.Choice(["claude-code", "claude", "codex", "opencode", "pi", "gemini", "devin"]),
    default="claude-code",
    show_default=True,
)


def _change(action: Literal["install", "uninstall"], agent: str) -> None:
    from dad.agents.installs import INSTALLS

    try:
        click.echo("\n".join(getattr(INSTALLS[agent.removesuffix("-code")], action)(os.environ)))
    except (DadError, OSError, UnicodeError) as failure:
        click.echo(f"Failed to {action} {agent} hooks: {failure}", err=True)
        sys.exit(1)


@click.group()
def hooks() -> None:
    """Add dad's hooks to an agent's settings, or remove them. Most panes need none."""


@hooks.command()
@agent_option
def install(agent: str) -> None:
    """Add them. They do nothing outside a deck."""
    _change("install", agent)


@hooks.command()
@agent_option
def uninstall(agent: str) -> None:
    """Remove them. They stay away until you install them again."""
    _change("uninstall", agent)


@click.group()
def orchestrator() -> None:
    """Set Pi up as an orchestrator."""


@orchestrator.command()
def setup() -> None:
    """Install dad's Pi extension, as `hooks install --agent pi` does."""
    if not shutil.which("pi"):
        raise DadError(
            "pi is not on the PATH; install it with: npm install -g @earendil-works/pi-coding-agent"
        )
    _change("install", "pi")
