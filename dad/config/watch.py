"""Noticing that a file has changed, however it was saved and wherever its links lead."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

MOST_LINKS = 40
QUIET_MS = 200  # A save can take several steps. This is also how often an idle watcher wakes.


def stamp(path: str) -> str:
    """Differs whenever the file does. Empty if there is none."""
    try:
        found = os.stat(path)
    except OSError:
        return ""
    return f"{found.st_ino}:{found.st_size}:{found.st_ctime_ns}"


def triggers(path: str) -> set[str]:
    """The directory entries that decide what `path` reads as: each link on the way, and the way's end."""
    links: set[str] = set()
    here, ahead = "/", path.split("/")
    while ahead and os.path.isdir(here) and len(links) < MOST_LINKS:
        here = os.path.normpath(os.path.join(here, ahead.pop(0)))
        if os.path.islink(here) and here not in links:
            links.add(here)
            target = os.readlink(here)
            here, ahead = "/" if os.path.isabs(target) else os.path.dirname(here), target.split("/") + ahead
    return links | {here}


@asynccontextmanager
async def watching(paths: Iterable[str], stop: asyncio.Event) -> AsyncIterator[None]:
    """Run the block, then wait for `stop` or for a change to one of the files since the block began.

    Directories are watched, not files, since editors save by rename.
    """
    from watchfiles import awatch

    entries = {entry for path in paths for entry in triggers(path)}
    folders = {os.path.dirname(entry) for entry in entries}
    changes = awatch(
        *folders,
        watch_filter=lambda _, path: path in entries or path in folders,
        recursive=False,
        step=QUIET_MS,
        stop_event=stop,
        rust_timeout=0,
    )
    first = asyncio.ensure_future(anext(changes, None))
    try:
        await asyncio.sleep(0)  # The watches are set before awatch first waits.
        yield
        await asyncio.shield(first)
    finally:
        stop.set()
        await asyncio.wait([first])
        await changes.aclose()
