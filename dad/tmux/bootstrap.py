"""Start the deck's server: `python -m dad.tmux.bootstrap SOCKET SESSION COMMAND...`.

It is a process of its own so that the daemon does not carry libtmux's 3 MB for the sake of one call.
"""

import os
import sys

import libtmux

from dad.errors import DadError
from dad.tmux.version import require_tmux


def start(socket: str, session: str, *command: str) -> None:
    require_tmux()
    server = libtmux.Server(socket_path=socket, config_file=os.devnull)
    if complaint := server.cmd(
        "new-session", "-d", "-s", session, "-c", "/", *command, ";", "set", "-p", "@dad_keeper", "1"
    ).stderr:
        raise DadError(f"tmux could not start at {socket}: {' '.join(complaint)}")


if __name__ == "__main__":
    try:
        start(*sys.argv[1:])
    except DadError as error:
        sys.exit(str(error))
