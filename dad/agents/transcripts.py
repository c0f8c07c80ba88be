"""Following a conversation's transcripts as they grow. Each byte is read once."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dad.agents import files
from dad.agents.adapter import Adapter, Tally
from dad.core.events import Event


class Reader:
    def __init__(self, adapter: Adapter, path: str) -> None:
        self.adapter, self.path = adapter, path
        self._tallies: defaultdict[str, Tally] = defaultdict(Tally)

    def news(self) -> list[Event]:
        """The usage so far, and how the latest turn ended if that has just been written."""
        main = self._read(self.path)
        if self.adapter.subagent_files and self.path:
            for path in Path(self.path).with_suffix("").glob(self.adapter.subagent_files):
                self._read(str(path))
        events = [main.ending] if main.ending else []
        main.ending = None
        if main.tokens:
            tokens = sum(tally.tokens or 0 for tally in self._tallies.values())
            events.append(Event("usage", usage=replace(main.usage, tokens=tokens), window=main.window))
        return [replace(event, source="transcript") for event in events]

    def _read(self, path: str) -> Tally:
        with suppress(OSError):
            if os.path.getsize(path) < self._tallies[path].offset:
                del self._tallies[path]  # It has been written anew.
            tally = self._tallies[path]
            if self.adapter.read_row:
                for row, offset in files.rows(path, tally.offset):
                    self.adapter.read_row(tally, row)
                    tally.offset = offset
        return self._tallies[path]
