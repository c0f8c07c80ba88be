"""Starting a daemon when one is needed. Whoever holds the lock is the daemon, or is starting it."""

import fcntl
import os
import time

from dad import paths, wire
from dad.errors import DadError, Unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any

START_SECONDS = 60
OWN_COMMAND = paths.module_command("dad")
# By default glibc keeps a heap for each thread, and the room that one large text once took.
ALLOCATOR = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "131072"}
PANE_VARIABLES = {paths.PREFIX + name for name in ("PANE_ID", "PANE_CAPABILITY", "SPOOL", "INSIDE", "SOCKET")}
# Paths, which are made absolute because the daemon runs in another directory.
PLACES = (
    "HOME", "STATE_DIR", "SOCKET", "ATTACH_SOCKET", "CONFIG", "SCHEDULES", "REMOTES", "KEYBINDINGS",
    "FEATURES_CONFIG", "LOG",
)  # fmt: skip


def daemon_environment() -> dict[str, str]:
    """Ours, without what ties it to a pane: a daemon outlives the pane that started it."""
    dropped = {"TMUX", "TMUX_PANE"} | (PANE_VARIABLES if paths.setting("PANE_ID") else set())
    env = {name: value for name, value in os.environ.items() - ALLOCATOR.items() if name not in dropped}
    # LOG=1 is a switch, and no path.
    given = (name for name in PLACES if env.get(paths.PREFIX + name, "") not in ("", "1"))
    return env | {paths.PREFIX + name: paths.path_setting(name) for name in given}


def take_lock(wait: bool = False) -> int | None:
    """The descriptor that holds the daemon's lock, or None if another process has it."""
    try:
        os.makedirs(paths.state(), 0o700, exist_ok=True)
        opened = os.open(paths.state("daemon.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise DadError(f"cannot write to {paths.state()}: {error.strerror}", "storage") from None
    # If stdin is closed the lock would take its number, and be lost when the daemon is given its own stdin.
    lock = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, 3)
    os.close(opened)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        os.close(lock)
        return None
    return lock


def spawn_daemon(lock: int, command: list[str], env: dict[str, str]) -> "Popen[bytes]":
    """Start a daemon and hand it the lock, which is never free in between."""
    from subprocess import DEVNULL, Popen

    with open(paths.state("daemon.err"), "wb") as errors, os.fdopen(lock):
        return Popen(
            [*command, "daemon", "serve", "--lock", str(lock)],
            stdin=DEVNULL, stdout=errors, stderr=errors,
            pass_fds=[lock], start_new_session=True, cwd="/", env=ALLOCATOR | env,
        )  # fmt: skip


def _why_it_died() -> str:
    with open(paths.state("daemon.err"), errors="replace") as errors:
        last = errors.read().strip().rpartition("\n")[2].removeprefix("Error: ")
    return last or f"the daemon did not start; see {paths.state('daemon.log')}"


def call(method: str, /, **params: "Any") -> "Any":
    """Call the daemon, starting one first, or replacing an older build, if need be."""
    id = os.urandom(12).hex()
    started, give_up = None, 0.0
    while True:
        began = time.monotonic()
        try:
            return wire.send(paths.attach_socket(), wire.encode(method, params, id, build=wire.build()))
        except Unreachable:
            if (
                not give_up or time.monotonic() > began + 1
            ):  # A long wait may see several daemons come and go.
                give_up = time.monotonic() + START_SECONDS
            if started and started.poll() == 1:
                raise DadError(_why_it_died()) from None
            if time.monotonic() > give_up:
                raise
            if (lock := take_lock()) is not None:
                started = spawn_daemon(lock, OWN_COMMAND, daemon_environment())
            time.sleep(0.01)
        except DadError as error:
            if error.code != "outdated":
                raise
            restart_daemon()


def restart_daemon() -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        wire.call("daemon.restart", command=OWN_COMMAND, env=daemon_environment())
    except Unreachable:
        pass  # Another client got there first.


def ensure_daemon() -> None:
    call("daemon.ping")


def _is_running() -> bool:
    if not os.path.exists(paths.state("daemon.lock")):
        return False
    if (lock := take_lock()) is not None:
        os.close(lock)
    return lock is None


def stop_daemon(force: bool) -> bool:
    """Stop the daemon and wait for it to go. False if there was nothing to stop."""
    if not _is_running() and not wire.is_listening(paths.tmux_socket()):
        return False
    call("daemon.stop", force=force)  # Agents outlive a daemon that has died, so this may start one.
    give_up = time.monotonic() + START_SECONDS
    while _is_running():
        if time.monotonic() > give_up:
            raise DadError(f"the daemon has not stopped after {START_SECONDS} s")
        time.sleep(0.01)
    return True
