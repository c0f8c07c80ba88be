"""Looking at, and ending, the processes of a pane. Everything here blocks, so call it in a thread."""

import os
import signal
import termios
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path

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


def descendants(pid: int) -> list[psutil.Process]:
    """Parents first. Linux lists each process's children, which spares a scan of every process."""
    found: list[psutil.Process] = []
    with suppress(*GONE):
        if not os.path.exists(f"/proc/{pid}/task/{pid}/children"):
            return psutil.Process(pid).children(recursive=True)
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, listing.read_text().split()):
                with suppress(*GONE):
                    found += [psutil.Process(child), *descendants(child)]
    return found


def foreground(pid: int) -> dict[int, list[str]]:
    """The programs that have a pane's keyboard, other than shells, with all that they have started."""
    commands: dict[int, list[str]] = {}
    with suppress(*GONE):
        group = _foreground_group(pid)
        for process in (psutil.Process(pid), *descendants(pid)):
            with suppress(*GONE):
                argv = process.cmdline()
                in_front = group in (None, os.getpgid(process.pid)) or process.ppid() in commands
                if argv and not is_shell(argv[0]) and in_front:
                    commands[process.pid] = argv
    return commands


def newest_outermost(pids: Collection[int]) -> int:
    """Of these processes, the last to start among those that none of the others started."""
    with suppress(*GONE):
        outer = [
            each for each in map(psutil.Process, pids) if not any(up.pid in pids for up in each.parents())
        ]
        return max(outer, key=lambda each: (each.create_time(), each.pid)).pid if outer else 0
    return 0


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


def tree(pids: Collection[int], marked: Callable[[Mapping[str, str]], bool]) -> list[psutil.Process]:
    """The descendants and sessions of these processes, and strays whose environment is `marked`.

    Leave out a process that has ended, since its id may by now be a stranger's.
    """
    found = {process for pid in pids for process in descendants(pid)}
    for process in psutil.process_iter():
        with suppress(*GONE):
            if os.getsid(process.pid) in pids or marked(process.environ()):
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
