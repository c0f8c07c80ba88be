"""Forward one hook payload to the daemon: `python -I -S hook.py KIND`.

An agent waits for this on every tool call, so it imports only what is built into the interpreter. It never
fails the agent. What the daemon has not acknowledged goes to the pane's spool.
"""

import _socket
import posix
import sys
import time

PATIENCE_SECONDS = 0.5
LONGEST_PAYLOAD = 2 << 20
LONGEST_STRING = 1 << 16
REQUEST = (
    b'{"id":"%d","method":"event",'
    b'"params":{"pane":"%s","token":"%s","kind":"%s","stamp":%d,"backup":%d,"payload":%s}}\n'
)
NOTHING_TO_SAY = b'"result":""}\n'


def variable(name: bytes) -> bytes:
    return posix.environ.get(b"DOT_AGENT_DECK_" + name, b"")


def trimmed(value: object) -> object:
    if isinstance(value, dict):
        return {key: trimmed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [trimmed(item) for item in value[:16]]
    return value[:LONGEST_STRING] if isinstance(value, str) else value


def exchange(line: bytes) -> bytes:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(PATIENCE_SECONDS)
    reply = b""
    try:
        connection.connect(variable(b"SOCKET"))
        connection.sendall(line)
        while not reply.endswith(b"\n"):
            if not (more := connection.recv(1 << 16)):
                return b""
            reply += more
    except TimeoutError:
        return b"late"
    except OSError:
        return b""
    return reply


def spool(stamp: int, line: bytes) -> None:
    path = b"%s/%d" % (variable(b"SPOOL"), stamp)
    with open(posix.open(path, posix.O_WRONLY | posix.O_CREAT, 0o600), "wb") as file:
        file.write(line)
    posix.rename(path, path + b".event")


def forward(kind: str, payload: bytes, backup: bool) -> None:
    stamp = time.time_ns()
    if len(payload) > LONGEST_PAYLOAD:
        import json

        payload = json.dumps(trimmed(json.loads(payload))).encode()
    line = REQUEST % (
        stamp, variable(b"PANE_ID"), variable(b"PANE_CAPABILITY"), kind.encode(), stamp, backup,
        payload.replace(b"\n", b" "),
    )  # fmt: skip
    reply = exchange(line)
    if reply in (b"", b"late") or b'"code":"storage"' in reply:
        spool(stamp, line)
        if not reply:
            exchange(line)  # A daemon that has just come back may have read the spool a moment too soon.
    elif not reply.endswith(NOTHING_TO_SAY):
        import json

        sys.stdout.buffer.write(json.loads(reply).get("result", "").encode())


def main(kind: str, backup: bool = False) -> None:
    try:
        payload = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        if variable(b"PANE_ID") and variable(b"SPOOL"):
            forward(kind, payload, backup)
    except Exception:
        pass


if __name__ == "__main__":
    main(sys.argv[-1])
    sys.stdout.flush()
    posix._exit(0)  # Tearing the interpreter down would add a tenth to the wait.
