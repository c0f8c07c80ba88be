"""The table in `docs/keys.md`, from the actions."""

import re
from collections.abc import Iterator
from pathlib import Path

from dad.config import keybindings
from dad.local.manual import FOLDER as DOCS


def pages() -> Iterator[tuple[Path, str]]:
    page, table = DOCS / "keys.md", keybindings.manual().strip()
    old = re.escape(table.partition("\n")[0]) + r"(\n\|.*)+"
    yield page, re.sub(old, lambda _: table, page.read_text("utf-8"))
