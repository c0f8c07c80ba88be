"""The `dad` command. A subcommand's module is imported only when it runs, so that each starts quickly."""

import importlib
import os
import sys

import click

from dad import __version__
from dad.errors import DadError

# By heading in --help: each module in this package, and its commands.
COMMANDS = {
    "Agents": {
        "agents": "new ls send read wait restart close",
        "native": "attach tmux pane-shell",
        "usage": "why usage",
    },
    "What needs you": {"inbox": "inbox approve deny status-line"},
    "Teams": {
        "runs": "up tasks",
        "handoff": "delegate ack work-done pane",
        "project": "init validate",
        "demo": "demo",
    },
    "Worktrees": {
        "units": "dispatch queue diff check land",
        "worktree": "worktree",
        "team": "team runs security-check",
    },
    "Elsewhere": {"schedule": "schedule", "remote": "remote connect cp", "web": "web"},
    "Other programs": {
        "hooks": "hooks orchestrator",
        "wrap": "wrap agent-event get-seed",
        "hook": "hook",
        "confine": "confine",
    },
    "The deck": {
        "config": "config",
        "daemon": "daemon snapshot",
        "journal": "events",
        "doctor": "doctor",
        "logs": "logs",
        "watch": "watch",
        "docs": "docs",
        "mcp": "mcp",
        "completion": "completion",
        "service": "service",
    },
}
MODULES = {
    name: module for group in COMMANDS.values() for module, names in group.items() for name in names.split()
}
EXIT_CODES = {"timeout": 124}
INTERRUPTED = 130


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        module = importlib.import_module(f"dad.cli.{MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        if ctx.resilient_parsing:  # The shell is asking what could come next.
            from dad.cli.completion import offer_names

            offer_names(command)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)

    def under(self, ctx: click.Context, heading: str) -> dict[str, click.Command]:
        names = " ".join(COMMANDS[heading].values()).split()
        return {name: each for name in names if (each := self.get_command(ctx, name)) and not each.hidden}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading in COMMANDS:
            commands = self.under(ctx, heading).items()
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(14), each.get_short_help_str(90)) for name, each in commands])


@click.group(
    cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, "-V", "--version", message="%(prog)s %(version)s")
@click.pass_context
def dad(context: click.Context) -> None:
    """Run many coding agents on tmux, and see which of them needs you. With no command, open the deck."""
    if not context.invoked_subcommand:
        from dad.tui import entry

        context.exit(entry.run())


def main() -> None:
    name = "dot-agent-deck" if os.path.basename(sys.argv[0]) == "dot-agent-deck" else "dad"
    try:
        dad(prog_name=name, windows_expand_args=False)
    except DadError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(EXIT_CODES.get(error.code, 1))
    except OSError as error:  # Such as a full disk under stdout.
        sys.exit(f"Error: {error}")
