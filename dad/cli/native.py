"""The deck as plain tmux."""

import os
import subprocess

import click

from dad import paths, wire
from dad.cli.common import call
from dad.errors import DadError


def _tmux() -> list[str]:
    return ["tmux", "-N", "-u", "-S", paths.tmux_socket()]


def _become_tmux(*arguments: str) -> None:
    env = {
        name: value for name, value in os.environ.items() if name != "TMUX"
    }  # It may be the user's own tmux.
    os.execvpe("tmux", [*_tmux(), *arguments], env)


@click.command()
@click.argument("agent", required=False)
def attach(agent: str | None) -> None:
    """Attach to the deck with plain tmux."""
    agents = [call("agent.get", agent=agent)] if agent else call("agent.list")
    if agent and agents[0]["host"]:
        _become_tmux(
            "attach", "-t", f"=_remote:{call('remote.terminal', agent=agents[0]['id'])['tmux_window']}"
        )
    if not (pane := next((each["tmux_pane"] for each in agents if each["tmux_pane"]), None)):
        raise DadError("there is no pane to attach to; `dad new` starts an agent")
    # The window may also be linked into a sidebar's private session, which is not the one to join.
    wanted = f"#{{?#{{m:_*,#S}},0,#{{==:#{{pane_id}},{pane}}}}}"
    listing = [*_tmux(), "list-panes", "-a", "-f", wanted, "-F", "#{session_id} #{window_id}"]
    session, window, *_ = subprocess.run(listing, capture_output=True, text=True, check=False).stdout.split()
    _become_tmux("attach", "-t", f"{session}:{window}.{pane}" if agent else session)


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("arguments", nargs=-1, required=True, type=click.UNPROCESSED)
def tmux(arguments: tuple[str, ...]) -> None:
    """Run a tmux command on the deck's server."""
    call("daemon.ping")
    _become_tmux(*arguments)


@click.command("pane-shell", hidden=True)
def pane_shell() -> None:
    """What a window made with plain tmux runs: a shell in which agents get a live card."""
    env = dict(os.environ)
    try:
        env |= wire.call("agent.adopt", tmux_pane=env.get("TMUX_PANE", ""))
    except DadError as error:
        click.echo(f"dad: agents started here will have no status: {error}", err=True)
    shell = env.get("SHELL") or "/bin/sh"
    os.execvpe(shell, [shell], env)
