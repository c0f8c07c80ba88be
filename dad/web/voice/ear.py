"""The process that listens for one tab. The model's memory goes with it, and it never stalls the server.

Both ways it speaks JSON lines. In: the service, then sound and hints. Out: [event, fields].
"""

import asyncio
import json
import signal
import sys
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from typing import Any

from dad.config.voice import Service
from dad.errors import DadError

LONGEST_BACKLOG = 3 << 20  # About a minute of sound.


class Ear:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._in, self._out = process.stdin, process.stdout

    @classmethod
    @asynccontextmanager
    async def open(cls, service: Service) -> AsyncIterator["Ear"]:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe
        )
        try:
            (ear := cls(process)).tell(**asdict(service))
            yield ear
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    def tell(self, **fields: Any) -> None:
        if not self._in.is_closing():
            self._in.write(json.dumps(fields).encode() + b"\n")

    def feed(self, message: bytes) -> None:
        """From the page: the number of the scene that it shows, then samples."""
        if self._in.transport.get_write_buffer_size() > LONGEST_BACKLOG:
            raise DadError("transcription is a minute behind; choose a smaller model in Settings")
        self.tell(scene=int.from_bytes(message[:4], "little"), sound=b64encode(message[4:]).decode())

    async def events(self) -> AsyncIterator[tuple[str, dict[str, Any]]]:
        async for line in self._out:
            event, fields = json.loads(line)
            if event == "failed":
                raise DadError(fields["text"])
            yield event, fields
        raise DadError("the speech model has stopped; dad web has printed any details")


def _say(event: str, **fields: Any) -> None:
    print(json.dumps([event, fields]), flush=True)


def _serve() -> None:
    from dad.web.voice import speech

    messages = map(json.loads, sys.stdin)
    utterances = speech.listen(Service(**next(messages)), lambda text: _say("progress", text=text))
    _say("ready")
    for message in messages:
        if "hint" in message:
            utterances.hint = message["hint"]
            continue
        for heard in utterances.feed(b64decode(message["sound"]), message["scene"]):
            _say("heard", **asdict(heard)) if heard else _say("began")


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    try:
        _serve()
    except DadError as error:
        _say("failed", text=str(error))
