"""`dad watch`."""

import sys
import time

import click

CLEAR = b"\x1b[H\x1b[2J"


@click.command()
@click.option(
    "--interval",
    "-n",
    type=click.IntRange(1, 86400),
    default=2,
    show_default=True,
    help="Seconds between runs.",
)
@click.argument("command")
def watch(interval: int, command: str) -> None:
    """Run a shell command again and again, showing its latest output, until Ctrl+C."""
    from subprocess import DEVNULL, PIPE, STDOUT, Popen

    screen = sys.stdout.buffer
    while True:
        with Popen(["sh", "-c", command], stdin=DEVNULL, stdout=PIPE, stderr=STDOUT, bufsize=0) as run:
            assert run.stdout
            output = CLEAR + run.stdout.read(1 << 16)  # The old output stays until there is new.
            while output:
                screen.write(output)
                screen.flush()
                output = run.stdout.read(1 << 16)
        time.sleep(interval)
