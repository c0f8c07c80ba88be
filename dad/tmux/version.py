"""The check that a usable tmux is installed."""

import re
import subprocess

from dad.errors import DadError

OLDEST = (3, 3)
HOW = "install it with `apt install tmux` or `brew install tmux`"


def require_tmux() -> None:
    try:
        said = subprocess.run(["tmux", "-V"], capture_output=True, text=True, check=False).stdout.strip()
    except OSError:
        raise DadError(f"dad needs tmux 3.3 or newer, and there is no tmux on PATH; {HOW}") from None
    found = re.search(r"(\d+)\.(\d+)", said)
    if found and (int(found[1]), int(found[2])) < OLDEST:
        raise DadError(f"dad needs tmux 3.3 or newer, but this is {said}; {HOW}")
