"""Where a deck keeps its files and sockets.

Paths are plain strings: importing pathlib would cost every command several milliseconds.
"""

import os
import sys

from dad.errors import DadError

PREFIX = "DOT_AGENT_DECK_"
# A socket's path is limited to about 100 bytes, and the longest name under `run` takes 30.
LONGEST_RUN_DIR = 70


def setting(name: str) -> str:
    return os.environ.get(PREFIX + name, "")


def path_setting(name: str) -> str:
    return setting(name) and os.path.abspath(os.path.expanduser(setting(name)))


def config_dir() -> str:
    if home := path_setting("HOME"):
        return os.path.join(home, "config")
    return os.path.expanduser("~/.config/dot-agent-deck")


def config_file(name: str) -> str:
    """The path of `config`, `keybindings`, `schedules` or `remotes`."""
    xdg = os.environ.get("XDG_CONFIG_HOME") if name == "schedules" and not setting("HOME") else None
    folder = os.path.join(xdg, "dot-agent-deck") if xdg else config_dir()
    return path_setting(name.upper()) or os.path.join(folder, f"{name}.toml")


def state(*names: str) -> str:
    home = path_setting("HOME")
    xdg = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    default = os.path.join(home, "state") if home else os.path.join(xdg, "dad")
    return os.path.join(path_setting("STATE_DIR") or default, *names)


def run(*names: str) -> str:
    """A path among the sockets. They live beside the state, which no logout or /tmp cleaner removes."""
    folder = state("run")
    if len(os.fsencode(folder)) > LONGEST_RUN_DIR:
        folder = _short_link(folder)
    return os.path.join(folder, *names)


def _short_link(folder: str) -> str:
    from hashlib import sha256

    links = f"/tmp/dad-{os.getuid()}"
    os.makedirs(links, 0o700, exist_ok=True)
    found = os.lstat(links)
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise DadError(f"{links} must be a directory that only you can use; remove it and try again")
    link = os.path.join(links, sha256(os.fsencode(folder)).hexdigest()[:16])
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.symlink(folder, link)
    except FileExistsError:
        pass
    return link


def attach_socket() -> str:
    return path_setting("ATTACH_SOCKET") or run("attach.sock")


def hook_socket() -> str:
    """It has a directory to itself, so that a sandbox can see it and nothing else."""
    return path_setting("SOCKET") or run("hook", "hook.sock")


def tmux_socket() -> str:
    return run("tmux.sock")


def module_command(module: str) -> list[str]:
    """Runs one of dad's modules, untouched by the directory and the PYTHONPATH of the project that it is in."""
    return [sys.executable, "-E", "-P", "-X", "no_debug_ranges", "-m", module]  # That option saves 1 MB.


def program() -> str:
    """A command that always runs the daemon's build. Roles are taught this path."""
    return state("kit", "bin", "dad")


def fresh_start() -> str:
    """While this file exists, the next daemon restores nothing."""
    return state("fresh-start")


def pane_dir(agent_id: str, *names: str) -> str:
    return state("panes", agent_id, *names)
