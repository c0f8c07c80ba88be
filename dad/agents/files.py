"""The files that adapters write for their agents and read from them."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from dad.core.records import Agent


def provide(path: Path, text: str) -> Path:
    """Make one of dad's own files hold this text. An agent that is starting never sees half of it."""
    if not path.is_file() or path.read_bytes() != text.encode():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
            draft.write(text.encode())
        os.replace(draft.name, path)
    return path


def _parsed(data: bytes) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def document(path: Path) -> dict[str, Any]:
    """An agent's own JSON file, which may be gone or half written."""
    try:
        return _parsed(path.read_bytes()) if path.is_file() else {}
    except OSError:
        return {}


def rows(path: str, offset: int = 0) -> Iterator[tuple[dict[str, Any], int]]:
    """The finished JSON lines of a transcript from `offset` on, each with the offset after it."""
    if not os.path.isfile(path):
        return
    with open(path, "rb") as transcript:
        transcript.seek(offset)
        for line in transcript:
            if line.endswith(b"\n"):
                offset += len(line)
                yield _parsed(line), offset


def prompt_finder(prompt_in: Callable[[dict[str, Any]], str]) -> Callable[[Agent, str], bool | None]:
    """An adapter's `has_prompt`, given the prompt that one row holds."""

    def has_prompt(agent: Agent, prompt: str) -> bool | None:
        if not agent.transcript:
            return None
        return any(prompt.strip() in prompt_in(row) for row, _ in rows(agent.transcript))

    return has_prompt


def resume_with(flag: str) -> Callable[[Agent], Sequence[str] | None]:
    """An adapter's `resume_args`. A conversation with no prompt or no transcript cannot be resumed."""

    def resume_args(agent: Agent) -> Sequence[str] | None:
        kept = os.path.exists(agent.transcript) if agent.transcript else True
        return [flag, agent.session] if agent.session and agent.turns and kept else None

    return resume_args
