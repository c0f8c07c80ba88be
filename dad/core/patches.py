"""Reading a patch for display."""

import re
from collections.abc import Sequence

MOST_LISTED = 1000
FILE = "diff --git "


def preface(commits: Sequence[str], report: str) -> list[str]:
    """A unit's commits and its report, indented so that no tool takes them for part of the patch."""
    lines = [*(f"  {line}" for line in commits), *(f"  > {line}" for line in report.splitlines())]
    return [*lines, ""] if lines else []


def files(lines: Sequence[str]) -> list[tuple[int, str]]:
    """Each file's first line and its name."""
    starts = (number for number, line in enumerate(lines) if line.startswith(FILE))
    return [(number, re.split(r' "?b/', lines[number])[-1].removesuffix('"')) for number in starts]


def colour(line: str) -> str | None:
    if line.startswith((FILE, "⚠")):
        return "yellow"
    if line.startswith(("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")):
        return None
    return {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
