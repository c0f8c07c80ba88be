"""A patch from git, cut into files and numbered lines."""

import re
from dataclasses import dataclass, field

HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
KINDS = {"+": "added", "-": "removed", " ": "same"}
MOST_LINES = 5000


@dataclass
class File:
    name: str
    lines: list[tuple[str, int | None, str]] = field(default_factory=list)  # Kind, number and text.
    left_out: int = 0

    def count(self, kind: str) -> int:
        return sum(line[0] == kind for line in self.lines)


def files(patch: str) -> list[File]:
    found: list[File] = []
    old = new = shown = 0
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            found.append(File(re.split(r' "?b/', line)[-1].removesuffix('"')))
            old = new = 0
        elif found and shown >= MOST_LINES:
            found[-1].left_out += 1
        elif hunk := HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            found[-1].lines.append(("note", None, line))
        elif (old or new) and (kind := KINDS.get(line[:1])):
            found[-1].lines.append((kind, old if kind == "removed" else new, line[1:]))
            old, new, shown = old + (kind != "added"), new + (kind != "removed"), shown + 1
        elif found and not line.startswith(("index ", "--- ", "+++ ")):
            found[-1].lines.append(("note", None, line))
    return found
