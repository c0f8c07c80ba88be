"""The journal of what has happened on the deck."""

import time

import click

from dad.cli.common import call, json_option, on_option, print_json, printable


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Keep printing entries as they come.")
@click.option(
    "--after", type=int, metavar="SEQ", help="Start after this sequence number. Default: the last 100."
)
@click.option("--agent", default="", help="Only this agent's.")
@json_option
@on_option
def events(follow: bool, after: int | None, agent: str, as_json: bool) -> None:
    """Print the journal. With --json, one object a line."""
    limit = 100 if after is None else 5000
    while entries := call("journal.read", after=after, agent=agent, limit=limit, wait=follow):
        for entry in entries:
            when = time.strftime("%F %T", time.localtime(entry["at"]))
            if as_json:
                print_json(entry)
            else:
                click.echo(
                    printable(
                        f"{entry['seq']} {when} {entry['agent'] or '-':>3} {entry['kind']:<11} {entry['text']}"
                    )
                )
        after = entries[-1]["seq"]
