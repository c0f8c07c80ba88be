"""Keep dad's own files out of `git status`, without touching a tracked file."""

import subprocess
from pathlib import Path


def exclude_handoff_dir(directory: str) -> bool:
    return exclude(directory, ".dot-agent-deck/")


def exclude(directory: str, pattern: str) -> bool:
    """Add a pattern to the repository's `info/exclude`, and say whether that changed it.

    Blocks. It is a courtesy: with no repository, no git or no right to write, nothing happens.
    """
    try:
        found = subprocess.run(
            ["git", "-C", directory, "rev-parse", "--git-path", "info/exclude"],
            capture_output=True,
            check=True,
            text=True,
            errors="surrogateescape",
        )
        file = Path(directory, found.stdout.removesuffix("\n"))
        file.parent.mkdir(exist_ok=True)
        with file.open("a+b") as exclude:
            exclude.seek(0)
            old = exclude.read()
            if pattern.encode() in old.splitlines():
                return False
            exclude.write((b"\n" if old and not old.endswith(b"\n") else b"") + pattern.encode() + b"\n")
    except (OSError, subprocess.CalledProcessError):
        return False
    return True
