"""Reading a captured pane: its plain text, and what a person typed as opposed to what is only suggested."""

import re
from collections.abc import Sequence

from dad.core.events import Screen

ESCAPE = re.compile(r"\x1b\[([0-9;:]*)m|\x1b\][^\x1b\x07]*(?:\x1b\\|\x07)")
COLOUR = re.compile(r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)")


def plain(screen: Screen) -> list[str]:
    return [ESCAPE.sub("", row).rstrip(" ") for row in screen.rows]


def undimmed(screen: Screen) -> list[str]:
    """The rows without their dim text, and without a drawn cursor that stands on the start of such text."""
    dim = reverse = on_cursor = False
    kept = ""
    pieces = ESCAPE.split("\n".join(screen.rows))
    for text, codes in zip(pieces[::2], [*pieces[1::2], None], strict=True):
        if text and dim:
            kept = (kept[:-1] if on_cursor else kept) + re.sub(r"[^\n]", " ", text)
        else:
            kept += text
        if text:
            on_cursor = reverse and not dim and len(text) == 1 and text != "\n"
        for code in COLOUR.sub("39", codes).split(";") if codes is not None else ():
            dim = code == "2" or (dim and code not in ("", "0", "22"))
            reverse = code == "7" or (reverse and code not in ("", "0", "27"))
    return [row.rstrip(" ") for row in kept.split("\n")]


def joined(rows: Sequence[str], margin: int = 0) -> str:
    """The text of an input box's rows."""
    return "\n".join(row[margin:] for row in rows).strip()


def last_match(pattern: str, rows: Sequence[str]) -> int | None:
    return next((i for i in reversed(range(len(rows))) if re.search(pattern, rows[i])), None)


def last_frame(above: str, below: str, rows: Sequence[str]) -> tuple[int | None, int]:
    """The rows of the last pair of rules."""
    bottom = last_match(below, rows) or 0
    return last_match(above, rows[:bottom]), bottom


def question(rows: Sequence[str]) -> str:
    """What a dialog drawn in these rows asks: its last question, or else its heading."""
    lines = [line for row in rows if re.search(r"\w", line := row.strip(" │┃\xa0"))]
    return next((line for line in reversed(lines) if line.endswith("?")), lines[0] if lines else "")
