"""`dad logs`."""

import os

import click

from dad import paths


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Keep printing, through restarts and rotations.")
@click.option("--lines", "-n", type=click.IntRange(0), default=100, show_default=True, help="How many.")
@click.option("--path", "only_path", is_flag=True, help="Print the log's path instead.")
def logs(follow: bool, lines: int, only_path: bool) -> None:
    """Print the end of the daemon's log, and its last words if it crashed. It starts no daemon."""
    files = [paths.state("daemon.log"), paths.state("daemon.err")]
    if only_path:
        click.echo(files[0])
    elif files := [file for file in files if follow or os.path.exists(file)]:
        os.execvp("tail", ["tail", "-q", *["-F"] * follow, "-n", str(lines), *files])
    else:
        click.echo("There is no log yet, because no daemon has run.", err=True)
