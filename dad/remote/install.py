"""Putting the running build on a host."""

import asyncio
import re
import shlex
from collections.abc import Callable

from asyncssh import SSHClientConnection as Connection

from dad import __version__
from dad.config import remotes
from dad.config.remotes import Remote
from dad.errors import DadError
from dad.remote import installer, program, shell, wheel
from dad.tmux.version import OLDEST

Say = Callable[[str], object]
PACKAGE_MANAGERS = {
    "brew": "brew install",
    "apt-get": "sudo apt-get install",
    "dnf": "sudo dnf install",
    "pacman": "sudo pacman -S",
    "zypper": "sudo zypper install",
    "apk": "sudo apk add",
}
SURVEY = f"""
echo "tmux=$(tmux -V 2>/dev/null)"
echo "uv=$(command -v uv)"
for tool in {" ".join(PACKAGE_MANAGERS)}; do command -v $tool >/dev/null && echo "packages=$tool" && break; done
suits() {{ "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }}
for python in python3 python3.14 python3.13 python3.12 python3.11 uv; do
    [ $python = uv ] && python=$(uv python find --system '>=3.11' 2>/dev/null)
    suits "$python" || continue
    echo "python=$(command -v "$python")"
    "$python" -c 'import ensurepip, venv' 2>/dev/null && echo venv=yes
    break
done
"""


async def install(connection: Connection, say: Say) -> None:
    say("Checking Python and tmux")
    survey = await shell.run(connection, SURVEY, timeout=120)
    found = dict(line.partition("=")[::2] for line in survey.output.splitlines())
    if lacks := shortcomings(found):
        raise DadError(f"The host needs {'; and '.join(lacks)}")

    build = await asyncio.to_thread(wheel.repack)
    say(f"Uploading dad {__version__} ({len(build.data) // 1024} KB)")
    script = f"""
        upload=$(mktemp -d) && trap 'rm -rf "$upload"' EXIT && cd "$upload" && cat > {build.name} &&
        PYTHONPATH="$upload/{build.name}" {shlex.quote(found["python"])} -m {installer.__name__} \
            "$upload/{build.name}" {build.build}"""
    said = []

    def hear(line: str) -> None:
        if line.startswith(installer.STEP):
            say(line.removeprefix(installer.STEP))
        elif line.strip():
            said.append(line)

    if (await shell.run(connection, script, build.data, each_line=hear)).status:
        for line in said[-12:-1]:
            say(f"  | {line}")
        cause = said[-1].strip() if said else "it was stopped"
        raise DadError(f"The install failed, and the host keeps what it had: {cause}")


def shortcomings(found: dict[str, str]) -> list[str]:
    """What a host lacks, each with the way to get it."""
    get = PACKAGE_MANAGERS.get(found.get("packages", ""), "install")
    lacks = []
    if not found.get("python"):
        lacks.append(f"Python 3.11 or newer (`{get} python3`, or with uv: `uv python install`)")
    elif not (found.get("venv") or found.get("uv")):
        lacks.append(f"Python's venv module (`{get} python3-venv`), or uv")
    version = re.search(r"(\d+)\.(\d+)", tmux := found.get("tmux", ""))
    if not tmux:
        lacks.append(f"tmux 3.3 or newer (`{get} tmux`)")
    elif version and tuple(map(int, version.groups())) < OLDEST:
        lacks.append(f"tmux 3.3 or newer, and has {tmux} (Homebrew and conda-forge have a current one)")
    return lacks


async def find(connection: Connection, remote: Remote) -> str | None:
    """For --no-install: the path of this version on the host, or None if it is where dad would put it."""
    candidates = (
        f'{program.path(remote)} {program.MANAGED} "$(command -v dad)" "$(command -v dot-agent-deck)"'
    )
    script = f'for dad in {candidates}; do "$dad" remote bridge hello >/dev/null 2>&1 && echo "$dad" && break; done'
    path = (await shell.run(connection, script, timeout=120)).last_line
    if not path:
        raise DadError("dad was not found on the host; drop --no-install to install it")
    hello = await program.hello(connection, remote.model_copy(update={"binary": path}))
    if hello.version != __version__:
        raise DadError(
            f"Installed binary reports {hello.version} but expected {__version__}; drop --no-install"
        )
    return None if path.endswith(f"/{installer.ROOT}/current/bin/dad") else path


async def provide(connection: Connection, remote: Remote, say: Say, no_install: bool = False) -> Remote:
    """Make the host run this version. Answers with the entry as it should now read."""
    binary = await find(connection, remote) if no_install else None
    if not no_install:
        await install(connection, say)
    remote = remote.model_copy(update={"binary": binary, "version": __version__})
    await program.daemon(connection, remote, "renew")
    return remote


async def upgrade(connection: Connection, remote: Remote, say: Say, no_install: bool = False) -> Remote:
    remote = await provide(connection, remote, say, no_install)
    remotes.update(remote.name, version=remote.version, binary=remote.binary, upgraded_at=remotes.now())
    return remote
