"""Starting an orchestration, and seeing its delegations."""

import os
import time

import click

from dad.cli.common import call, directory, json_option, look, on_option, print_json, print_table


@click.command()
@click.argument("orchestration", default="")
@click.option("--dir", "folder", metavar="DIR", help="The project. Default: the current directory.")
@click.option("--name", default="", help="The run's name. Default: the orchestration's.")
@click.option("--prompt", help="A first request for the orchestrator.")
@on_option
def up(orchestration: str, folder: str | None, name: str, prompt: str | None) -> None:
    """Start an orchestration, and print the run's name."""
    params = {"orchestration": orchestration, "name": name, "prompt": prompt, "env": dict(os.environ)}
    click.echo(call("run.start", dir=directory(folder), **params)["name"])


@click.command()
@click.argument("run", default="")
@json_option
@on_option
def tasks(run: str, as_json: bool) -> None:
    """List the delegations of one run, or of all. The JSON has each task and report in full."""
    from dad.core.status import shorten
    from dad.core.watchdog import duration

    found = look("task.list", [], run=run)
    for noun in ("report", "task") if found else ():
        keys = [f"{noun}:{task['id'].rpartition(':')[2]}" for task in found]
        texts = call("text.read-many", keys=keys, longest=None if as_json else 200, host=found[0]["host"])
        for task, text in zip(found, texts, strict=True):
            task[noun] = text
    if as_json:
        print_json(found)
    elif found:
        rows = [
            (
                *(task[column] for column in ("id", "run", "role", "state")),
                duration((task["ended_at"] or time.time()) - task["created_at"]),
                shorten(task["title"], 40),
                shorten(task["report"] or task["reason"], 50),
            )
            for task in found
        ]
        print_table(("ID", "RUN", "ROLE", "STATE", "TOOK", "TASK", "OUTCOME"), rows)
    else:
        click.echo("No tasks have been delegated.")
