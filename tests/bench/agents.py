"""What the adapters add to a launch, an event and a look. Run: python -m tests.bench.agents

Each target is a share of one of the design's: a team's start, an event's way to its card, and an idle daemon.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from timeit import timeit

from dad.agents.adapter import Kit
from dad.agents.registry import BUILT_IN
from dad.agents.transcripts import Reader
from dad.core.status import step
from tests.agents.replay import IDLE, RECORDINGS, rows, screen
from tests.bench.measure import missed, row

CLAUDE = BUILT_IN["claude"]


def milliseconds(work, number=200):
    """Processor time, which a busy machine changes little."""
    work()
    return timeit(work, timer=time.process_time, number=number) * 1000 / number


def main(folder):
    os.environ["DOT_AGENT_DECK_HOME"] = folder
    kit, env = Kit(folder, "true", ["dad ack"]), {"HOME": folder}
    instrument = milliseconds(lambda: [adapter.instrument(kit, IDLE, env) for adapter in BUILT_IN.values()])
    row("Instrument a pane for every agent", instrument, 5)

    payloads = [each["payload"] for each in rows("claude/permission-approve") if "payload" in each]

    def turn():
        agent = IDLE
        for event in (event for payload in payloads for event in CLAUDE.translate(payload)):
            agent = step(agent, event, 1) or agent

    row("From a hook's payload to a status", milliseconds(turn) / len(payloads), 0.25)
    shown = screen("claude/working")
    row("Read a screen", milliseconds(lambda: CLAUDE.read_box(shown)), 0.5)

    transcript, excerpt = (
        Path(folder, "t.jsonl"),
        (RECORDINGS / "claude/transcript-excerpt.jsonl").read_bytes(),
    )
    transcript.write_bytes(excerpt * (20_000_000 // len(excerpt)))
    row(
        "Read a 20 MB transcript, once", milliseconds(lambda: Reader(CLAUDE, str(transcript)).news(), 1), 1000
    )
    row("Look at it again", milliseconds(Reader(CLAUDE, str(transcript)).news), 0.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
    sys.exit(bool(missed))
