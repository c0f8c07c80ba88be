"""What the sandbox and dad's own steps cost a team run. Run: python -m tests.bench.team"""

import sys
import time

from tests.bench.measure import CLICK, beside, missed, row, scratch_deck, timed
from tests.team.crew import Crew

with scratch_deck() as deck:
    crew = Crew(deck)
    began = time.monotonic()
    run = crew.end(crew.start())
    seconds = time.monotonic() - began
    print(f"A small task, six scripted roles, to its push: {seconds:.1f} s")

    deck.run("new", "--sandbox", "--name", "boxed", "--", "dad-scripted")
    agent = deck.agent("boxed")
    confined, floor = beside(
        CLICK, lambda: timed([*agent["wrapper"], "true"], env=deck.env, cwd=agent["dir"])
    )
    row("Start a command in the sandbox", confined, 3 * floor, how="3 K")
sys.exit(bool(missed))
