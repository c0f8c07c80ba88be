"""Starting, prompting, reading and closing agents."""

import os
import time
from typing import Any

import click

from dad.cli.common import (
    call,
    directory,
    json_option,
    look,
    on_option,
    print_json,
    print_table,
    printable,
    read_text,
)
from dad.errors import DadError

STATUSES = (
    "Idle",
    "Thinking",
    "Working",
    "Compacting",
    "WaitingForInput",
    "Error",
    "Blocked",
    "Exited",
    "NoAgent",
)
PRIVATE = ("token_hash", "tracking")


def _seconds(_: click.Context, __: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 0 <= seconds < float("inf"):
        raise click.BadParameter("give a number of seconds, from 0 up")
    return seconds


timeout_option = click.option(
    "--timeout", type=float, callback=_seconds, metavar="S", help="Exit 124 after this many seconds."
)


@click.command()
@click.option("--name", default="", help="Default: the directory's name.")
@click.option("--dir", "folder", metavar="DIR", help="Default: the current directory.")
@click.option(
    "--agent",
    "kind",
    default="",
    metavar="KIND",
    help="Which agent it is; with no COMMAND, the one to start.",
)
@click.option("--prompt", help="Its first prompt.")
@click.option("--worktree", is_flag=True, help="Work in a new git worktree. The next four options imply it.")
@click.option("--base-branch", default="", help="Start from this branch.")
@click.option("--branch", default="", help="The new branch's name.")
@click.option("--existing-branch", default="", help="Work on this branch.")
@click.option("--sandbox", is_flag=True, help="Let it write nowhere but in its worktree.")
@on_option
@click.argument("command", nargs=-1)
def new(
    name: str,
    folder: str | None,
    kind: str,
    prompt: str | None,
    worktree: bool,
    command: tuple[str, ...],
    **git: Any,
) -> None:
    """Start an agent, and print its id.

    Put -- before COMMAND. Several words are run as they are; a single one is a shell command line.
    """
    import shlex

    line = command[0] if len(command) == 1 else shlex.join(command)
    if worktree or any(git.values()):
        from dad.cli.units import new_in_worktree

        click.echo(new_in_worktree(directory(folder), name, line, kind, prompt, **git))
        return
    agent = call(
        "agent.new",
        dir=directory(folder),
        name=name,
        command=line,
        kind=kind,
        prompt=prompt,
        env=dict(os.environ),
    )
    click.echo(agent["id"])
    if agent["status"] == "Exited" and agent["detail"]:
        raise DadError(agent["detail"])


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Include every registered remote.")
@json_option
@on_option
def ls(everywhere: bool, as_json: bool) -> None:
    """List the agents."""
    where = {"host": "*"} if everywhere else {}
    agents = look("agent.list", [], **where)
    for host in call("host.list") if everywhere else ():
        if host["state"] not in ("online", "stopped"):
            click.echo(f"{host['id']} is {host['state']}: {host['detail']}", err=True)
    if as_json:
        print_json([{key: value for key, value in each.items() if key not in PRIVATE} for each in agents])
        return
    if not agents:
        click.echo("No agents. `dad new` starts one, and `dad up` a team.")
        return
    from dad.core.watchdog import duration

    runs = (
        {run["id"]: run["name"] for run in call("run.list", **where)}
        if any(each["run"] for each in agents)
        else {}
    )
    rows = [
        (
            each["id"],
            f"{runs.get(each['run'], each['run'])}/{each['name']}" if each["run"] else each["name"],
            each["kind"],
            each["status"] + ("" if each["exit_code"] is None else f" ({each['exit_code']})"),
            duration(time.time() - each["since"]),
            each["tool"],
            each["dir"],
        )
        for each in agents
    ]
    print_table(("ID", "NAME", "AGENT", "STATUS", "FOR", "TOOL", "DIR"), rows)


@click.command()
@click.argument("agent")
@click.argument("text", required=False)
@click.option("--file", metavar="FILE", help="Read the prompt from a file, or from stdin with -.")
@click.option("--wait", "and_wait", is_flag=True, help="Return only once the turn that it starts has ended.")
@timeout_option
@on_option
def send(agent: str, text: str | None, file: str | None, and_wait: bool, timeout: float | None) -> None:
    """Give an agent a prompt. It is stored, and typed as soon as that is safe."""
    if timeout is not None and not and_wait:
        raise click.UsageError("--timeout needs --wait")
    message = call("message.send", agent=agent, text=read_text(text, file, "TEXT and --file"))
    if and_wait:
        call("message.wait", id=message["id"], timeout=timeout)


@click.command()
@click.argument("agent")
@click.option(
    "--lines", type=click.IntRange(1), help="The last N lines, history included. Default: the screen."
)
@click.option("--last-message", is_flag=True, help="The agent's last reply instead.")
@on_option
def read(agent: str, lines: int | None, last_message: bool) -> None:
    """Print an agent's pane, or its last reply."""
    text = call("agent.read", agent=agent, lines=lines, last_message=last_message)
    click.echo(printable(text) if os.isatty(1) else text, color=True)


@click.command()
@click.argument("agents", nargs=-1, required=True)
@click.option("--until", type=click.Choice(STATUSES, case_sensitive=False), default="Idle", show_default=True)
@click.option("--any", "either", is_flag=True, help="Return with the first to get there, and print its id.")
@timeout_option
@on_option
def wait(agents: tuple[str, ...], until: str, either: bool, timeout: float | None) -> None:
    """Wait for agents to reach a status. Idle also means that no message is waiting."""
    arrived = call("agent.wait", agents=agents, until=until, any=either, timeout=timeout)
    if either:
        click.echo(arrived[0]["id"])


@click.command()
@click.argument("agent")
@click.option("--resume", is_flag=True, help="Continue its conversation.")
@click.option("--force", is_flag=True, help="Even if it has not exited.")
@on_option
def restart(agent: str, resume: bool, force: bool) -> None:
    """Start an agent again. RUN/ROLE also brings back a role that was closed."""
    try:
        call("agent.restart", agent=agent, resume=resume, force=force)
    except DadError as error:
        if error.code != "not_found" or "/" not in agent:
            raise
        run, _, role = agent.rpartition("/")
        call("role.revive", run=run, role=role)


@click.command()
@click.argument("target", metavar="AGENT|RUN")
@on_option
def close(target: str) -> None:
    """Stop an agent, or a whole run, with every process that it started."""
    call("close", target=target)
