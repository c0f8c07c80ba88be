"""The process that draws the frame's first pane."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from dad import paths


def become(socket: str, pipe: int, background: str) -> NoReturn:
    """Turn a fork into the sidebar. The pipe will name its terminal."""
    status = 1
    try:
        status = _run(socket, pipe, background)
    except Exception as error:
        log_crash(error)
    finally:
        os._exit(status)  # The clean-up that the stack holds is the parent's.


def _run(socket: str, pipe: int, background: str) -> int:
    os.setsid()
    for ending in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(ending, signal.SIG_DFL)
    environment = dict(os.environ)
    os.environ["TEXTUAL_COLOR_SYSTEM"] = "truecolor"  # tmux brings it down to what the terminal has.
    gc.disable()  # Importing makes no garbage, and looking for it takes a tenth of the start-up.
    from dad.tui.app import Sidebar
    from dad.tui.colours import Colours

    if not (device := os.read(pipe, 1024).strip()):
        return 0
    terminal = os.open(device, os.O_RDWR | os.O_NOCTTY)
    for stream in range(3):
        os.dup2(terminal, stream)
    sys.stderr.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    app = Sidebar(socket, Colours.on(background), environment)
    gc.freeze()
    gc.enable()
    app.run()
    return app.return_code or 0


def log_crash(error: BaseException) -> None:
    """The next sidebar draws over whatever is printed in the pane."""
    import traceback

    with suppress(OSError), open(paths.state("sidebar.log"), "w") as log:
        traceback.print_exception(error, file=log)
