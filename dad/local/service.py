"""Starting the deck at login: a systemd user unit, or a LaunchAgent on macOS.

The service only starts the deck. The deck restarts its own daemon, and stopping the service ends no agent.
"""

import os
import plistlib
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dad import paths
from dad.errors import DadError
from dad.local import startup

UNIT, LABEL = "dad.service", "dad.deck"
MARK = "Written by dad service install"
COMMAND = [*startup.OWN_COMMAND, "service", "start"]
INHERITED = ("PATH", "SHELL", "LANG", "TZ", "XDG_CONFIG_HOME", "XDG_STATE_HOME")


@dataclass(frozen=True)
class Manager:
    path: Path
    render: Callable[[dict[str, str]], str]
    enable: list[list[str]]
    disable: list[str]
    advice: str


def manager(platform: str = sys.platform) -> Manager:
    if platform == "darwin":
        path = Path.home() / "Library/LaunchAgents" / f"{LABEL}.plist"
        load, unload = (["launchctl", verb, "-w", str(path)] for verb in ("load", "unload"))
        return Manager(path, _plist, [load], unload, "The deck now starts when you log in.")
    systemctl = ["systemctl", "--user"]
    return Manager(
        Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user", UNIT),
        _unit,
        [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", UNIT]],
        [*systemctl, "disable", "--now", UNIT],
        "The deck now starts when you log in. To start it at boot instead: loginctl enable-linger",
    )


def definition(service: Manager) -> str:
    """A service reads no shell profile, so it is told where programs and the deck are, but no secret."""
    ours = startup.daemon_environment()
    return service.render(
        {name: value for name, value in ours.items() if name in INHERITED or name.startswith(paths.PREFIX)}
    )


def install(service: Manager) -> None:
    _refuse_foreign(service.path)
    try:
        service.path.parent.mkdir(parents=True, exist_ok=True)
        service.path.write_text(definition(service), "utf-8")
    except OSError as failure:
        raise DadError(f"cannot write {service.path}: {failure.strerror}") from None
    for command in service.enable:
        if fault := _run(command):
            raise DadError(f"wrote {service.path}, but {fault}")


def uninstall(service: Manager) -> str:
    """Returns a warning if the service manager could not be told."""
    if not service.path.exists():
        raise DadError(f"the service is not installed: there is no {service.path}")
    _refuse_foreign(service.path)
    fault = _run(service.disable)
    service.path.unlink()
    return fault


def _refuse_foreign(path: Path) -> None:
    if path.exists() and MARK.encode() not in path.read_bytes():
        raise DadError(f"{path} was not written by dad; move it away first")


def _run(command: list[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        return f"{command[0]} is not installed; run `dad service start` at login by some other means"
    return f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}" if done.returncode else ""


def _unit(env: dict[str, str]) -> str:
    def quoted(word: str) -> str:
        return '"' + word.translate({0x5C: "\\\\", 0x22: '\\"', 0x25: "%%", 0x0A: "\\n"}) + '"'

    variables = "".join(f"Environment={quoted(f'{name}={value}')}\n" for name, value in sorted(env.items()))
    return f"""\
# {MARK}.
[Unit]
Description=dad, a deck of coding agents

[Service]
Type=oneshot
RemainAfterExit=yes
KillMode=process
ExecStart={" ".join(map(quoted, COMMAND))}
{variables}
[Install]
WantedBy=default.target
"""


def _plist(env: dict[str, str]) -> str:
    job = {"Label": LABEL, "Comment": MARK, "ProgramArguments": COMMAND, "EnvironmentVariables": env}
    return plistlib.dumps(job | {"RunAtLoad": True, "AbandonProcessGroup": True}).decode()
