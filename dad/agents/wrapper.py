"""Running any program on an inner terminal, and guessing its status from what it prints."""

import os
import pty
import re
import shutil
import signal
import termios
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

QUIET_SECONDS = 2
CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
# A line that starts with the word, so that "0 errors" is none.
TROUBLE = re.compile(r"(?im)^\W*(\w*error|\w*exception|panic|traceback|fatal)\b.*")

Report = Callable[[str, str], None]


def follow(output: SimpleQueue[bytes], report: Report) -> None:
    """Lines mean work and silence means that it is over. Typing, which prints no lines, means nothing."""
    working, trouble, tail = False, "", ""
    report("finished", "")
    while True:
        try:
            chunk = output.get(timeout=QUIET_SECONDS if working else None)
        except Empty:
            chunk = None
        if chunk:
            lines, newline, tail = (tail[-1000:] + chunk.decode(errors="replace")).rpartition("\n")
            if newline and not working:
                working, trouble = True, ""
                report("running", "")
            trouble = next((found[0].strip() for found in TROUBLE.finditer(CONTROL.sub("", lines))), trouble)
        elif working:
            working = False
            report("error" if trouble else "finished", trouble)
        if chunk == b"":
            return


def run(command: Sequence[str], report: Report) -> int:
    """Returns the program's exit status, as a shell would."""
    output: SimpleQueue[bytes] = SimpleQueue()
    follower = threading.Thread(target=follow, args=(output, report), daemon=True)
    inner = -1

    def resize(*_: object) -> None:
        with suppress(termios.error, ValueError):
            termios.tcsetwinsize(inner, termios.tcgetwinsize(1))

    def read(terminal: int) -> bytes:
        nonlocal inner
        if inner < 0:
            inner = terminal
            follower.start()
        output.put(chunk := os.read(terminal, 1 << 16))
        return chunk

    ends = iter([b"\x04"])  # The end of piped input is a key to the program.
    signal.signal(signal.SIGWINCH, resize)
    columns, rows = shutil.get_terminal_size()
    sized = ["/bin/sh", "-c", f'stty rows {rows} cols {columns}; printf "\\r"; exec "$@"', "sh", *command]
    status = pty.spawn(sized, read, lambda stdin: os.read(stdin, 1 << 16) or next(ends, b""))
    output.put(b"")
    follower.join(QUIET_SECONDS)
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code
