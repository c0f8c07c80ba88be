"""The forwards in the user's ssh configuration, which asyncssh does not read."""

import asyncio
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from typing import Any

import asyncssh
from asyncssh import SSHClientConnection as Connection

from dad.errors import DadError
from dad.remote.login import explain
from dad.remote.options import Options

End = tuple[str, int] | tuple[str]  # A host and port, or a socket's path.
SOCKS: End = ("socks", 0)
GRANTED, NOT_ALLOWED, REFUSED, UNSUPPORTED = 0, 2, 5, 7


@dataclass(frozen=True)
class Forward:
    remote: bool  # The host listens.
    listen: End
    to: End

    def __str__(self) -> str:
        listen, to = (":".join(map(str, end)).removeprefix("localhost:") for end in (self.listen, self.to))
        return f"SOCKS on {listen}" if self.to == SOCKS else f"{listen} to {to}"


def configured(options: Options) -> list[Forward]:
    forwards = []
    for kind in ("localforward", "remoteforward", "dynamicforward"):
        for rule in options.every(kind):
            listen, _, to = rule.partition(" ")
            everyone = kind != "remoteforward" and options.on("gatewayports")
            ends = _end(listen, "" if everyone else "localhost"), _end(to, "") if to else SOCKS
            forwards.append(Forward(kind == "remoteforward", *ends))
    return forwards


def _end(text: str, default_host: str) -> End:
    if parts := re.fullmatch(r"(?:\[(.*)\]:)?(\d+)", text):
        return default_host if parts[1] is None else parts[1].replace("*", ""), int(parts[2])
    return (text,)


async def open_all(connection: Connection, options: Options, warn: Callable[[str], object]) -> None:
    """They end with the connection."""
    for forward in configured(options):
        try:
            await _open(connection, forward, options)
        except (OSError, asyncssh.ChannelListenError) as failure:
            side = "remote" if forward.remote else "local"
            problem = f"{side} port forwarding failed for listen port {forward.listen[-1]}"
            problem += f" ({explain(failure)})" if isinstance(failure, OSError) else ""
            if options.on("exitonforwardfailure"):
                raise DadError(problem, "forward") from None
            warn(problem)


async def _open(connection: Connection, forward: Forward, options: Options) -> None:
    listen: Any = forward.listen
    if forward.to != SOCKS:
        near, far = ("port" if len(end) == 2 else "path" for end in (listen, forward.to))
        method = f"forward_{'remote' if forward.remote else 'local'}_{near}" + (
            f"_to_{far}" if far != near else ""
        )
        await getattr(connection, method)(*listen, *forward.to)
    elif not forward.remote:
        await connection.forward_socks(*listen)
    else:
        permitted = [rule for rules in options.values.get("permitremoteopen", []) for rule in rules.split()]
        serve: Any = connection.start_server if len(listen) == 2 else connection.start_unix_server
        await serve(lambda *_: partial(_socks, permitted or ["any"]), *listen, encoding=None)


async def _socks(permitted: list[str], reader: Any, writer: Any) -> None:
    """One SOCKS5 client on the host, whose connection is made from this machine."""

    def reply(code: int) -> None:
        writer.write(bytes([5, code, 0, 1]) + bytes(6))

    with suppress(OSError, EOFError, ValueError, asyncssh.Error):
        version, methods = await reader.readexactly(2)
        if version == 5 and 0 in await reader.readexactly(methods):
            writer.write(b"\x05\x00")
            _, action, _, kind = await reader.readexactly(4)
            host, port = await _address(reader, kind), int.from_bytes(await reader.readexactly(2))
            if action != 1:
                reply(UNSUPPORTED)
            elif not any(_permits(rule, host, port) for rule in permitted):
                reply(NOT_ALLOWED)
            else:
                try:
                    far_reader, far_writer = await asyncio.open_connection(host, port)
                except OSError:
                    reply(REFUSED)
                else:
                    reply(GRANTED)
                    await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))
                    far_writer.close()
    writer.close()


async def _address(reader: Any, kind: int) -> str:
    if kind == 3:
        return bytes(await reader.readexactly((await reader.readexactly(1))[0])).decode()
    family, size = (socket.AF_INET, 4) if kind == 1 else (socket.AF_INET6, 16)
    return socket.inet_ntop(family, await reader.readexactly(size))


def _permits(rule: str, host: str, port: int) -> bool:
    allowed_host, _, allowed_port = rule.rpartition(":")
    return rule == "any" or (allowed_host.strip("[]") in ("*", host) and fnmatch(str(port), allowed_port))


async def _pump(reader: Any, writer: Any) -> None:
    try:
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
        writer.write_eof()
    except (OSError, asyncssh.Error):
        writer.close()
