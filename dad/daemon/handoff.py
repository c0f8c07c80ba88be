"""The files in a project's `.dot-agent-deck/`. dad overwrites and removes only what it wrote itself."""

import asyncio
import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from dad.daemon.state import State, Table, Transaction
from dad.errors import DadError
from dad.git.exclude import exclude_handoff_dir

FOLDER = ".dot-agent-deck"


@dataclass(frozen=True)
class Written:
    """A file that dad wrote. It stays dad's for as long as its content is unchanged."""

    id: str  # Its full path.
    dir: str
    name: str  # Relative to `dir`, as agents are told it.
    digest: str
    at: float = 0


FILES = Table("files", Written, live=lambda _: False, owner=lambda file: file.dir, public=False)


@contextmanager
def _folder(directory: str, name: str) -> Iterator[int]:
    """The folder that holds a file. Agents can write here, so no link is followed on the way."""
    handles = [os.open(directory, os.O_RDONLY | os.O_DIRECTORY)]
    try:
        for part in name.split("/")[:-1]:
            with suppress(FileExistsError):
                os.mkdir(part, 0o755, dir_fd=handles[-1])
                if part == FOLDER:
                    exclude_handoff_dir(directory)
            mode = os.lstat(part, dir_fd=handles[-1]).st_mode
            if not stat.S_ISDIR(mode):
                what = "a symlink" if stat.S_ISLNK(mode) else "a file"
                raise DadError(
                    f"{part} in {directory} is {what}; replace it with a real directory", "storage"
                )
            handles.append(os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=handles[-1]))
            if mode & 0o022:
                _restrict(handles[-1], mode, os.path.join(directory, part))
        yield handles[-1]
    finally:
        for handle in handles:
            os.close(handle)


def _restrict(handle: int, mode: int, path: str) -> None:
    try:
        os.chmod(handle, stat.S_IMODE(mode) & ~0o022)
    except OSError:
        raise DadError(
            f"others can write to {path} (mode {mode & 0o777:o}); run `chmod go-w` on it", "storage"
        ) from None


def _digest(folder: int, name: str) -> str | None:
    """None if there is no such file; empty if it is something that dad would never have written."""
    try:
        with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
            return hashlib.sha256(file.read(16 << 20) or b"").hexdigest()
    except FileNotFoundError:
        return None
    except OSError:
        return ""


def write(directory: str, name: str, text: str | bytes, replacing: Written | None = None) -> Written | None:
    """Write a file whole, unless something is there other than `replacing` or this same text. Blocks."""
    data, base = text.encode() if isinstance(text, str) else text, os.path.basename(name)
    digest = hashlib.sha256(data).hexdigest()
    try:
        with _folder(directory, name) as folder:
            if _digest(folder, base) not in (None, digest, replacing and replacing.digest):
                return None
            draft = f".{os.urandom(6).hex()}.part"
            try:
                with open(
                    os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb"
                ) as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                os.rename(draft, base, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)
    except OSError as error:
        raise DadError(f"cannot write {os.path.join(directory, name)}: {error.strerror}", "storage") from None
    return Written(os.path.join(directory, name), directory, name, digest)


async def save(state: State, directory: str, name: str, text: str) -> Written | None:
    """Write a file, over dad's own earlier one if need be. Pass the result to `record`."""
    return await asyncio.to_thread(
        write, directory, name, text, state.find(FILES, os.path.join(directory, name))
    )


def record(tx: Transaction, *files: Written) -> None:
    for file in files:
        tx.put(FILES, replace(file, at=tx.now))


def remove(files: list[Written]) -> None:
    """Remove those of dad's files that nobody has changed since. Blocks."""
    for file in files:
        with suppress(OSError, DadError), _folder(file.dir, file.name) as folder:
            if _digest(folder, os.path.basename(file.name)) == file.digest:
                os.unlink(os.path.basename(file.name), dir_fd=folder)
