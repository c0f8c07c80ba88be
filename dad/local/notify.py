"""Running the user's notification command."""

import asyncio
import json
import os
import signal
import socket
from contextlib import suppress
from dataclasses import asdict
from tempfile import TemporaryFile

from dad.config.settings import Notify
from dad.core.records import Attention
from dad.errors import DadError


async def send(settings: Notify, item: Attention) -> None:
    """The item is data on stdin and in variables; none of it ever becomes part of the command."""
    host = item.host or socket.gethostname()
    words = {"DAD_KIND": item.kind, "DAD_TITLE": item.title, "DAD_TEXT": item.text}
    with TemporaryFile() as errors:  # A pipe would stay open for as long as any child left running.
        process = await asyncio.create_subprocess_shell(
            settings.command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=errors,
            cwd=os.path.expanduser("~"),
            env=os.environ | {name: text.replace("\0", "")[:2000] for name, text in words.items()},
            start_new_session=True,
        )
        try:
            async with asyncio.timeout(settings.timeout_secs):
                await process.communicate(json.dumps(asdict(item) | {"host": host}).encode() + b"\n")
        except TimeoutError:
            raise DadError(f"notify.command took over {settings.timeout_secs} s and was stopped") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        if process.returncode:
            errors.seek(0)
            said = " ".join(errors.read(300).decode(errors="replace").split())
            raise DadError(
                f"notify.command exited with status {process.returncode}: {said}".removesuffix(": ")
            )
