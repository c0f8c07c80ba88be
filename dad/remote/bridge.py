"""The host's end of a link: what `dad remote bridge` does there. It imports little, as a person is waiting."""

import json
import os
import select
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass

from dad import __version__, paths, wire
from dad.errors import Unreachable
from dad.local import startup

WAITING, JOINED = "no daemon", "joined"
POLL_SECONDS = 0.25
PROFILE_SECONDS = 20
SOCKS_GREETING, SOCKS_WELCOME = b"\x05\x01\x00", b"\x05\x00"


@dataclass(frozen=True)
class Hello:
    version: str
    protocol: int
    tmux: str
    tmux_socket: str


def hello() -> None:
    answer = Hello(__version__, wire.PROTOCOL, shutil.which("tmux") or "tmux", paths.tmux_socket())
    print(json.dumps(asdict(answer)), flush=True)


def tui() -> None:
    _log_in()
    os.execv(sys.executable, startup.OWN_COMMAND)


def start() -> None:
    _log_in()
    startup.ensure_daemon()


def renew() -> None:
    """If a daemon runs, have it hand over to this build."""
    _log_in()
    with suppress(Unreachable):
        wire.call("daemon.ping")
        startup.restart_daemon()
        startup.ensure_daemon()


def join() -> None:
    """Wait for the daemon, then pass bytes between it and ssh. Looking at a host never starts one."""
    _log_in()
    hello()
    reported = False
    while (daemon := socket.socket(socket.AF_UNIX)).connect_ex(paths.attach_socket()):
        daemon.close()
        # While its tmux server runs, the daemon is only restarting.
        if not reported and not wire.is_listening(paths.tmux_socket()):
            print(WAITING, flush=True)
            reported = True
        if select.select([0], [], [], POLL_SECONDS)[0]:
            return  # Nothing is sent before JOINED, so the other end has hung up.
    print(JOINED, flush=True)
    threading.Thread(target=_pass_requests, args=[daemon], daemon=True).start()
    with suppress(OSError):
        while data := daemon.recv(1 << 16):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


def _pass_requests(daemon: socket.socket) -> None:
    with suppress(OSError):
        while data := os.read(0, 1 << 16):
            daemon.sendall(data)
        daemon.shutdown(socket.SHUT_RDWR)


def probe(host: str, port: str, kind: str) -> None:
    """Say what listens where a tunnel should. Only a SOCKS listener is sent anything."""
    try:
        with socket.create_connection((host, int(port)), timeout=5) as listener:
            if kind != "socks":
                print("open")
                return
            listener.sendall(SOCKS_GREETING)
            print("socks" if listener.recv(2) == SOCKS_WELCOME else "other")
    except TimeoutError:
        print("silent")
    except ConnectionResetError:
        print("other")
    except OSError:
        print("closed")


def _log_in() -> None:
    """Take on the environment that `ssh HOST` would give a person: agents need its PATH and its keys."""
    dump = "import json, os; print(); print(json.dumps(dict(os.environ)))"
    shell = [os.environ.get("SHELL") or "/bin/sh", "-l", "-i", "-c"]
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):  # Then ssh's own environment must do.
        said = subprocess.run(
            [*shell, "exec " + shlex.join([sys.executable, "-I", "-S", "-c", dump])],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,
            timeout=PROFILE_SECONDS,
        )
        theirs = json.loads(said.stdout.rstrip().rpartition(b"\n")[2])
        folders = f"{theirs.get('PATH', '')}:{os.environ['PATH']}".split(":")
        os.environ.update(theirs, PATH=":".join(dict.fromkeys(filter(None, folders))))


ACTIONS: dict[str, Callable[..., None]] = {
    action.__name__: action for action in (hello, tui, start, renew, join, probe)
}
