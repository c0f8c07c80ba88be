"""Choosing this system's sandbox, and becoming a command inside it."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import NoReturn

from dad import paths
from dad.errors import DadError
from dad.sandbox import bubblewrap, reach, seatbelt, variables
from dad.sandbox.box import Box

SYSTEM = seatbelt if sys.platform == "darwin" else bubblewrap


def program(top: str) -> str:
    """Never one from the checkout, where an agent could have put it."""
    search = [each for each in os.get_exec_path() if os.path.isabs(each) and not reach.within(each, top)]
    if not (found := shutil.which(SYSTEM.PROGRAM, path=os.pathsep.join(search))):
        raise DadError(
            f"no sandbox is available: {SYSTEM.PROGRAM} was not found; {SYSTEM.ADVICE}", "no_sandbox"
        )
    return str(found)


def require(top: str) -> None:
    """Raise unless a sandbox really starts on this machine. Blocks."""
    tried = subprocess.run([program(top), *SYSTEM.PROBE], capture_output=True, text=True, errors="replace")
    if tried.returncode:
        cause = " ".join(tried.stderr.split()) or f"{SYSTEM.PROGRAM} exited with status {tried.returncode}"
        raise DadError(f"no sandbox is available: {cause}; {SYSTEM.ADVICE}", "no_sandbox")


def become(box: Box, command: Sequence[str]) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if not box.isolated:
        env = variables.without_credentials(os.environ, box.pass_env) | variables.without_pushing(
            _remotes(box)
        )
        os.execvpe(command[0], list(command), env)
    is_pane = os.isatty(0) and bool(paths.setting("PANE_ID"))
    found = reach.plan(box, command[-1], {"HOME": os.path.expanduser("~"), **os.environ}, is_pane)
    argv = [program(box.top), *SYSTEM.arguments(box, found), *command]
    if SYSTEM is bubblewrap:
        for number in (signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)
    os.execve(argv[0], argv, found.env)


def _remotes(box: Box) -> list[str]:
    asked = ["git", "-C", box.common, "config", "--get-regexp", r"^remote\..*\.url$"]
    found = subprocess.run(asked, capture_output=True, text=True, errors="surrogateescape")
    return [line.partition(" ")[2] for line in found.stdout.splitlines()]
