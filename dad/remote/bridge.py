"""The host's end of a link: what `dad remote bridge` does there. It imports little, as a person is waiting."""

import json
import os
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from subprocess import DEVNULL, PIPE

from dad import __version__, paths, wire
from dad.errors import Unreachable
from dad.local import startup

WAITING, JOINED = "no daemon", "joined"
POLL_SECONDS = 0.25
PROFILE_SECONDS = 20
MARK = "dad-environment"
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
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Errors share the stream, which is now the daemon's.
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
    dump = f"import json, os; print(); print({MARK!r}, json.dumps(dict(os.environ)))"
    command = "exec " + shlex.join([sys.executable, "-I", "-S", "-c", dump])
    with suppress(OSError):  # Then ssh's own environment must do.
        shell = subprocess.Popen(
            [os.environ.get("SHELL") or "/bin/sh", "-ilc", command],
            stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, start_new_session=True,
        )  # fmt: skip
        (deadline := threading.Timer(PROFILE_SECONDS, os.killpg, [shell.pid, signal.SIGKILL])).start()
        # Not to the end: a profile may leave something running that holds the pipe.
        said = next((line for line in shell.stdout or () if line.startswith(MARK.encode())), b"{}")
        deadline.cancel()
        shell.wait()
        theirs = json.loads(said.removeprefix(MARK.encode()))
        folders = f"{theirs.get('PATH', '')}:{os.environ['PATH']}".split(":")
        os.environ.update(theirs, PATH=":".join(dict.fromkeys(filter(None, folders))))


ACTIONS: dict[str, Callable[..., None]] = {
    action.__name__: action for action in (hello, tui, start, renew, join, probe)
}
