"""The program in the frame's first pane. Its argument is the terminal's background colour."""

import gc
import os
import sys


def main() -> int:
    environment = dict(os.environ)
    os.environ["TEXTUAL_COLOR_SYSTEM"] = "truecolor"  # tmux brings it down to what the terminal has.
    gc.disable()  # Importing makes no garbage, and looking for it takes a tenth of the start-up.
    from dad.tui.app import Sidebar
    from dad.tui.colours import Colours

    app = Sidebar(Colours.on(sys.argv[1]), environment)
    gc.freeze()
    gc.enable()
    app.run()
    return app.return_code or 0


if __name__ == "__main__":
    os._exit(main())  # A thread that still waits for a daemon must not hold the terminal.
