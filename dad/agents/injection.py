"""Handing a prompt to dad's plugin inside an agent, which leaves a draft or a dialog alone."""

import asyncio
import json
import os
from contextlib import closing, suppress

from dad import paths
from dad.core.records import Agent

PATIENCE_SECONDS = 10


def _socket(agent: Agent) -> str:
    return paths.run("inject", agent.id)


def offer(agent: Agent) -> dict[str, str]:
    os.makedirs(os.path.dirname(_socket(agent)), 0o700, exist_ok=True)
    return {"DAD_INJECT": _socket(agent)}


def forget(agent: Agent) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_socket(agent))


async def inject(agent: Agent, text: str) -> bool:
    try:
        reader, writer = await asyncio.open_unix_connection(_socket(agent))
    except OSError:
        return False
    with closing(writer):
        writer.write(json.dumps(text).encode() + b"\n")
        try:
            return await asyncio.wait_for(reader.read(16), PATIENCE_SECONDS) != b"refused"
        except OSError:
            return True  # It may have been taken, so only its receipt can tell.
