"""The demo."""

import os

import click

from dad.cli.common import call, printable


@click.command()
@click.pass_context
def demo(context: click.Context) -> None:
    """Watch a scripted team do a small job, on a throw-away deck. It needs no agent and no key.

    Without a terminal it prints each hand-off, and ends when the team has finished.
    """
    from dad.demo import deck

    with deck.running():
        if os.isatty(0) and os.isatty(1):
            from dad.tui import entry

            context.exit(entry.run())
        click.echo("These agents are scripted: they have no model, but their commands are real.")
        names, after = {agent["id"]: agent["name"] for agent in call("agent.list")}, 0
        finished = False
        while not finished:
            for line in call("journal.read", after=after, wait=True):
                after = line["seq"]
                if line["kind"] in ("delegate", "work-done", "watchdog"):
                    click.echo(printable(f"{names[line['agent']]:<12} {line['kind']:<9} {line['text']}"))
                    finished = line["kind"] == "work-done" and names[line["agent"]] == "orchestrator"
