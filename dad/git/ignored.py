"""Ignored files: git keeps no copy of them, so dad tells by fingerprint whether anyone has changed them."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

DISPOSABLE = (".dot-agent-deck", "__pycache__", ".DS_Store")
CACHE_TAG = "CACHEDIR.TAG"  # How cargo, pytest, mypy, ruff and uv mark what they can make again.


def fingerprints(top: str, entries: Sequence[str], disposable: Sequence[str]) -> dict[str, str]:
    """A digest of the names, sizes and times under each entry that holds more than caches. Blocks."""
    found = {}
    for entry in entries:
        digest = hashlib.sha256()
        for file in _files(top, entry.rstrip("/"), (*DISPOSABLE, *disposable)):
            facts = os.lstat(os.path.join(top, file))
            digest.update(os.fsencode(f"{file}\0{facts.st_size}\0{facts.st_mtime_ns}\0"))
        if digest.digest() != hashlib.sha256().digest():
            found[entry] = digest.hexdigest()
    return found


def _files(top: str, entry: str, disposable: Sequence[str]) -> Iterator[str]:
    def is_cache(name: str) -> bool:
        return any(map(PurePath(name).match, disposable)) or Path(top, name, CACHE_TAG).is_file()

    def walk(name: str) -> Iterator[str]:
        path = os.path.join(top, name)
        if is_cache(name):
            return
        if os.path.isdir(path) and not os.path.islink(path):
            for child in sorted(os.listdir(path)):
                yield from walk(f"{name}/{child}")
        else:
            yield name

    # A cache that ignores itself is listed by its contents.
    if not any(is_cache(str(parent)) for parent in PurePath(entry).parents[:-1]):
        yield from walk(entry)
