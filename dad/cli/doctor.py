"""`dad doctor`."""

import click

from dad.cli.common import json_option, print_json, printable

COLOURS = {"PASS": "green", "SKIP": None, "WARN": "yellow", "FAIL": "red"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check tmux, the terminal, agents, hooks, sockets and settings. Exits 1 on a FAIL."""
    from dad.local.doctor import examine

    found = examine()
    if as_json:
        print_json([vars(each) for each in found])
    else:
        for each in found:
            text = f"{each.check:<9} {each.detail}" + (each.fix and f"\n{'':<15} -> {each.fix}")
            click.echo(f"{click.style(each.verdict, COLOURS[each.verdict])}  {printable(text)}")
    if any(each.verdict == "FAIL" for each in found):
        raise SystemExit(1)
