"""The blocking client: one JSON line out, one back. It passes plain dicts and imports little."""

import _socket
import json
import os
import sys
import time

from dad import paths
from dad.errors import DadError, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

PROTOCOL = 1
RETRY_SECONDS = 10
LONGEST_LINE = 8 << 20  # Room for a 1 MiB text in which every byte needs an escape.


def build() -> float:
    """When this copy of dad was installed. Only a later one replaces a running daemon."""
    return os.stat(__file__).st_ctime


def encode(method: str, params: "dict[str, Any]", id: str = "", **more: object) -> bytes:
    request = {"id": id or os.urandom(12).hex(), "method": method, "params": params, **more}
    return json.dumps(request).encode() + b"\n"


def result_of(reply: "dict[str, Any]") -> "Any":
    if error := reply.get("error"):
        raise DadError(error["message"], error["code"])
    return reply["result"]


def is_listening(path: str) -> bool:
    probe = _socket.socket(_socket.AF_UNIX)
    try:
        return probe.connect_ex(path) == 0
    finally:
        probe.close()


def peer_uid(connection: "Any") -> int:
    if hasattr(_socket, "SO_PEERCRED"):
        credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    else:
        credentials = connection.getsockopt(0, 1, 76)  # macOS: LOCAL_PEERCRED. The uid comes second in both.
    return int.from_bytes(credentials[4:8], sys.byteorder)


def require_own_daemon(connection: "Any", path: str) -> None:
    """A request can carry the whole environment, and in a shared directory anyone may take a socket's path."""
    if (uid := peer_uid(connection)) != os.getuid():
        raise DadError(
            f"refusing the daemon connection at {path}: the process listening there runs as uid {uid}; "
            "keep the sockets in a directory that only you can write to",
            "denied",
        )


def _exchange(path: str, request: bytes, timeout: float | None) -> bytes:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(path)
        require_own_daemon(connection, path)
        connection.sendall(request)
        chunks = [b""]
        while b"\n" not in chunks[-1]:
            chunks.append(connection.recv(1 << 20))
            if not chunks[-1]:
                raise ConnectionResetError(0, "Connection closed")
        return b"".join(chunks).partition(b"\n")[0]
    finally:
        connection.close()


def send(path: str, request: bytes, retry: float = 0, timeout: float | None = None) -> "Any":
    """Send a request, again if need be: the daemon knows it by its id and carries it out once."""
    give_up = None
    while True:
        try:
            return result_of(json.loads(_exchange(path, request, timeout)))
        except TimeoutError:
            raise Unreachable(f"no response within {timeout:g}s") from None
        except PermissionError:
            advice = "run it as one plain command, with no heredoc, pipe, redirection or $(...)"
            raise DadError(f"a sandbox blocks the daemon's socket; {advice}", "blocked") from None
        except OSError as error:
            give_up = give_up or time.monotonic() + retry
            if time.monotonic() >= give_up:
                raise Unreachable(f"I/O error talking to daemon: {error.strerror or error}") from None
            time.sleep(0.02)


def call(method: str, /, **params: "Any") -> "Any":
    """Call a daemon that is running."""
    return send(paths.attach_socket(), encode(method, params))


def call_as_pane(method: str, /, **params: "Any") -> "Any":
    """Act for the pane that this runs in, riding out a restart of the daemon."""
    if not (pane := paths.setting("PANE_ID")):
        raise DadError("DOT_AGENT_DECK_PANE_ID environment variable not set.", "no_pane")
    request = encode(method, {"pane": pane, "token": paths.setting("PANE_CAPABILITY"), **params})
    return send(paths.hook_socket(), request, RETRY_SECONDS)
