"""Looking at, and ending, the processes of a pane. Everything here blocks, so call it in a thread."""

import os
import signal
import termios
from collections.abc import Callable, Mapping
from contextlib import suppress

import psutil

SHELLS = frozenset({"sh", "bash", "dash", "zsh", "fish", "ksh", "csh", "tcsh", "nu", "ash", "xonsh", "pwsh"})
READ_CALLS = {"x86_64": "0", "aarch64": "63"}
GRACE_SECONDS = 2
GONE = (psutil.Error, OSError)


def is_shell(program: str) -> bool:
    return os.path.basename(program).lstrip("-") in SHELLS


def _foreground_group(pid: int) -> int | None:
    """The process group that has the keyboard. Only Linux tells a process outside the terminal."""
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
        return int(file.read().rpartition(b")")[2].split()[5])
    return None


def foreground(pid: int) -> list[list[str]]:
    """The command lines in a pane, other than shells and the jobs that they have put in the background."""
    commands = []
    with suppress(*GONE):
        root, group = psutil.Process(pid), _foreground_group(pid)
        family = [root, *root.children(recursive=True)]
        for process in family:
            with suppress(*GONE):
                argv = process.cmdline()
                if argv and not is_shell(argv[0]) and group in (None, os.getpgid(process.pid)):
                    commands.append(argv)
    return commands


def reads_keys(tty: str) -> bool:
    """Whether a program has taken the terminal out of line mode, as every interactive one does when ready."""
    try:
        with open(tty, "rb", opener=lambda path, _: os.open(path, os.O_RDONLY | os.O_NOCTTY)) as terminal:
            return not termios.tcgetattr(terminal)[3] & termios.ICANON
    except (OSError, termios.error):
        return False


def waits_for_line(pid: int) -> bool:
    """Whether a line-mode program is blocked reading its terminal. Only Linux tells."""
    try:
        with open(f"/proc/{pid}/syscall") as file:
            call, descriptor = file.read().split()[:2]
    except (OSError, ValueError):
        return False
    return call == READ_CALLS.get(os.uname().machine) and descriptor == "0x0"


def tree(pid: int, marked: Callable[[Mapping[str, str]], bool]) -> list[psutil.Process]:
    """A pane's processes: the descendants and session of `pid`, and strays whose environment is `marked`.

    Pass 0 once the pane's process has ended, since its id may by then be a stranger's.
    """
    found: set[psutil.Process] = set()
    if pid:
        with suppress(*GONE):
            found.update(psutil.Process(pid).children(recursive=True))
    for process in psutil.process_iter():
        with suppress(*GONE):
            if (pid and os.getsid(process.pid) == pid) or marked(process.environ()):
                found.add(process)
    return [process for process in found if process.pid != os.getpid()]


def end(processes: list[psutil.Process]) -> list[int]:
    """Ask, then insist. Returns the ids of any that are still there."""
    for signals in ((signal.SIGHUP, signal.SIGTERM, signal.SIGCONT), (signal.SIGKILL,)):
        for process in processes:
            with suppress(*GONE):
                for number in signals:
                    process.send_signal(number)
        for _ in range(GRACE_SECONDS * 50):
            if not (processes := [process for process in processes if runs(process)]):
                return []
            psutil.wait_procs(processes, timeout=0.02)
    return [process.pid for process in processes]


def runs(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
