"""What a deck offers to another machine that cannot see its disk: its directories, and a place for a file."""

import asyncio
import os
from itertools import count

from dad.api.fleet import Directory, ListDirectory, PutFile
from dad.config import project
from dad.core import names
from dad.core.fleet import LARGEST_FILE
from dad.daemon import handoff, launch
from dad.daemon.deck import Deck
from dad.daemon.registry import serves
from dad.errors import DadError

ABANDONED_SECONDS = 3600
_uploads: dict[str, bytearray] = {}


@serves(ListDirectory)
async def list_directory(deck: Deck, call: ListDirectory) -> Directory:
    directory = launch.require_directory(call.dir or deck.settings.default_dir or "~")
    return await asyncio.to_thread(_list, directory, deck.settings.default_command)


def _list(directory: str, command: str) -> Directory:
    try:
        found = [name for name in os.listdir(directory) if os.path.isdir(os.path.join(directory, name))]
    except OSError as error:
        raise DadError(f"cannot read {directory}: {error.strerror}") from None
    children = sorted(filter(str.isprintable, found), key=str.casefold)
    projects = [name for name in children if os.path.exists(os.path.join(directory, name, project.FILE_NAME))]
    return Directory(directory, children, projects, command)


@serves(PutFile)
async def put_file(deck: Deck, call: PutFile) -> str:
    agent = deck.agent(call.agent)
    if call.offset + len(call.data) > LARGEST_FILE:
        raise DadError(f"the file is over the limit of {LARGEST_FILE >> 20} MiB", "too_large")
    if call.upload not in _uploads:
        asyncio.get_running_loop().call_later(ABANDONED_SECONDS, _uploads.pop, call.upload, None)
    data = _uploads.setdefault(call.upload, bytearray())
    if call.offset > len(data):
        raise DadError("the daemon restarted during the copy; run it again")
    data[call.offset :] = call.data
    if not call.last:
        return ""
    path = await asyncio.to_thread(_store, agent.dir, call.name, bytes(_uploads.pop(call.upload)))
    with deck.change() as tx:
        tx.log("file", agent.id, path)
        return tx.answer(path)


def _store(directory: str, name: str, data: bytes) -> str:
    """In the agent's own directory, which it may read without asking. Nothing is overwritten."""
    stem, suffix = os.path.splitext(names.clean(os.path.basename(name)).lstrip(".") or "file")
    choices = (f"{handoff.FOLDER}/files/{stem}{f'-{n}' * (n > 1)}{suffix}" for n in count(1))
    return next(written.id for choice in choices if (written := handoff.write(directory, choice, data)))
