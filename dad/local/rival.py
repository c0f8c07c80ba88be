"""dot-agent-deck reads the same schedules file, so only one of the two programs may fire it."""

import os
import socket

from dad import paths

NOTICE = "dot-agent-deck's daemon is running the same schedules, so dad fires none; stop that daemon first"


def is_running() -> bool:
    if paths.setting("HOME") and not paths.setting("SCHEDULES"):
        return False  # This deck has a file of its own.
    if runtime := os.environ.get("XDG_RUNTIME_DIR"):
        path = os.path.join(runtime, "dot-agent-deck-attach.sock")
    else:
        path = os.path.join(
            os.environ.get("TMPDIR") or "/tmp", f"dot-agent-deck-{os.getuid()}", "attach.sock"
        )
    if path == paths.attach_socket():
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(path)
        except OSError:
            return False
    return True
