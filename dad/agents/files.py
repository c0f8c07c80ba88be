"""The files that adapters write for their agents and read from them."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def provide(path: Path, text: str) -> Path:
    """Make one of dad's own files hold this text. An agent that is starting never sees half of it."""
    if not path.is_file() or path.read_bytes() != text.encode():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
            draft.write(text.encode())
        os.replace(draft.name, path)
    return path


def rows(path: str, offset: int = 0) -> Iterator[tuple[dict[str, Any], int]]:
    """The finished JSON lines of a transcript from `offset` on, each with the offset after it."""
    with open(path, "rb") as transcript:
        transcript.seek(offset)
        for line in transcript:
            if not line.endswith(b"\n"):
                return
            offset += len(line)
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            yield row if isinstance(row, dict) else {}, offset
