"""`dad doctor`: what could keep dad from working here, and how to fix it. It changes nothing."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from dad import __version__, paths, wire
from dad.agents import custom, jsonc
from dad.agents.installs import INSTALLS
from dad.agents.registry import adapters
from dad.agents.scripted import SCRIPTED
from dad.agents.shared_hooks import Settings
from dad.config import keybindings, remotes, schedules, settings
from dad.config.project import FILE_NAME
from dad.errors import DadError, Unreachable
from dad.local import project, rival
from dad.sandbox import confine
from dad.tmux.version import require_tmux

PATIENCE_SECONDS = 10
LEAST_FREE = 100 << 20
Verdict = Literal["PASS", "SKIP", "WARN", "FAIL"]
Remark = tuple[Verdict, str, str]


@dataclass(frozen=True)
class Checked:
    check: str
    verdict: Verdict
    detail: str
    fix: str  # Empty if nothing is wrong, or if the detail says how.


def examine() -> list[Checked]:
    with ThreadPoolExecutor(len(CHECKS)) as pool:
        return [each for found in pool.map(_run, CHECKS) for each in found]


def _run(check: Callable[[], Iterable[Remark]]) -> list[Checked]:
    found, name = [], check.__name__.strip("_")
    try:
        for remark in check():
            found.append(Checked(name, *remark))
    except (DadError, OSError, UnicodeError) as error:
        found.append(Checked(name, "FAIL", str(error), ""))
    return found


def _says(*command: str) -> str:
    """The first line that a program prints. It is an error if it fails or hangs."""
    try:
        ran = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise DadError(f"`{' '.join(command)}` gave no answer in {PATIENCE_SECONDS} s") from None
    if ran.returncode:
        cause = ran.stderr.strip().rpartition("\n")[2]
        raise DadError(f"`{' '.join(command)}` exited with status {ran.returncode}: {cause}")
    return ran.stdout.strip().partition("\n")[0]


def _dad() -> Iterator[Remark]:
    yield "PASS", f"{__version__} on Python {sys.version.split()[0]}, in {sys.prefix}", ""
    if not shutil.which("dad"):
        folder = os.path.dirname(os.path.abspath(sys.argv[0]))
        yield "WARN", "`dad` is not on your PATH", f"Add {folder} to it, or run `uv tool update-shell`."


def _tmux() -> Iterator[Remark]:
    require_tmux()
    yield "PASS", _says("tmux", "-V"), ""


def _git() -> Iterator[Remark]:
    if shutil.which("git"):
        yield "PASS", _says("git", "--version"), ""
    else:
        yield "WARN", "worktrees, dispatch and the demo need git", "`apt install git` or `brew install git`"


def _terminal() -> Iterator[Remark]:
    term = os.environ.get("TERM", "")
    if term in ("", "dumb"):
        yield "WARN", f"TERM is {term or 'not set'}, so only commands work here", "Open dad in a terminal."
    elif not shutil.which("infocmp"):
        yield "SKIP", f"there is no infocmp to look {term} up with", ""
    else:
        for name in dict.fromkeys([term, "tmux-256color"]):  # Yours, and that of every pane.
            try:
                _says("infocmp", "--", name)
            except DadError:
                fix = "Install its terminfo entry; on Debian, `apt install ncurses-term` has most."
                yield "FAIL", f"this machine does not know the terminal type {name}", fix
                return
        yield "PASS", term, ""
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "C.UTF-8")
    if "utf8" not in locale.lower().replace("-", ""):
        yield "WARN", f"the locale {locale} is not UTF-8, so agents may draw badly", "export LC_ALL=C.UTF-8"


def _state() -> Iterator[Remark]:
    state = Path(paths.state())
    nearest = next(folder for folder in (state, *state.parents) if os.path.exists(folder))
    elsewhere = "or set DOT_AGENT_DECK_STATE_DIR to another directory."
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        yield "FAIL", f"{nearest} is not a directory that you can write to", f"Make it one, {elsewhere}"
    elif (free := shutil.disk_usage(nearest).free) < LEAST_FREE:
        yield "WARN", f"only {free >> 20} MiB are free for {state}", f"Free some space, {elsewhere}"
    else:
        yield "PASS", str(state), ""


def _ask(socket: str, method: str) -> Any:
    return wire.send(socket, wire.encode(method, {}), timeout=PATIENCE_SECONDS)


def _daemon() -> Iterator[Remark]:
    if not wire.is_listening(paths.attach_socket()):
        if wire.is_listening(paths.tmux_socket()):
            yield "FAIL", "the deck runs, but its daemon does not", "`dad logs` says why; `dad ls` starts it."
        else:
            yield "SKIP", "not running; it starts when it is needed", ""
        return
    try:
        about = _ask(paths.attach_socket(), "daemon.ping")
    except Unreachable as error:
        yield (
            "FAIL",
            str(error),
            "End its process, which `dad logs` names. Agents carry on, and it comes back.",
        )
        return
    if about["version"] == __version__:
        yield "PASS", f"process {about['daemon_pid']}", ""
    else:
        yield "WARN", f"it is version {about['version']}, and this is {__version__}", "dad daemon restart"


def _sockets() -> Iterator[Remark]:
    if not wire.is_listening(paths.attach_socket()):
        return
    for socket in (paths.attach_socket(), paths.hook_socket(), paths.tmux_socket()):
        if not wire.is_listening(socket):
            yield "FAIL", f"nothing listens at {socket}", "dad daemon restart"
        elif os.stat(socket).st_mode & 0o022 and os.stat(os.path.dirname(socket)).st_mode & 0o011:
            yield "FAIL", f"other users can reach {socket}", "`chmod 600` it."
        else:
            yield "PASS", socket, ""


def _sandbox() -> Iterator[Remark]:
    try:
        confine.require(paths.state())
    except DadError as error:
        yield "WARN", str(error), "Only --sandbox and team runs need it."
    else:
        yield "PASS", confine.SYSTEM.PROGRAM, ""


def _agents() -> Iterator[Remark]:
    known = [adapter for adapter in adapters().values() if adapter is not SCRIPTED]
    found = {adapter.label: path for adapter in known if (path := shutil.which(adapter.program))}
    for label, path in found.items():
        yield "PASS", f"{label} at {path}", ""
    if not found:
        programs = ", ".join(adapter.program for adapter in known)
        yield "WARN", "no coding agent is on your PATH", f"Install one of {programs}. `dad demo` needs none."


def _hooks() -> Iterator[Remark]:
    faults = [*_silenced_by_settings(), *_silenced_in_panes()]
    yield from faults or [("PASS", "nothing was found that would silence them", "")]


def _silenced_by_settings() -> Iterator[Remark]:
    for install in INSTALLS.values():
        if isinstance(install, Settings) and (path := install.path(os.environ)).exists():
            try:
                if text := path.read_text("utf-8-sig").strip():
                    install.positions(text, path)
                    if jsonc.loads(text).get("disableAllHooks"):
                        yield "WARN", f"{path} turns off every hook", "Remove disableAllHooks from it."
            except DadError as error:
                yield "WARN", str(error), "Correct the file."


def _silenced_in_panes() -> Iterator[Remark]:
    try:
        agents = _ask(paths.attach_socket(), "agent.list")
    except Unreachable:
        return
    if not all(os.path.exists(paths.state("kit", name)) for name in ("python", "hook.py")):
        yield "FAIL", f"the hook's files in {paths.state('kit')} have gone", "dad daemon restart"
    for agent in agents:
        if agent["limits"]:
            yield "WARN", f"{agent['name']}: {agent['limits']}", f"dad why {agent['id']}"


def _settings_faults() -> Iterable[object]:
    settings.load(file := settings.read())
    return file.unknown_keys(settings.Settings)


def _remotes_faults() -> Iterable[object]:
    remotes.load()
    return remotes.warnings()


def _config() -> Iterator[Remark]:
    readers: list[Callable[[], Iterable[object]]] = [
        _settings_faults,
        lambda: keybindings.load().problems,
        lambda: schedules.load().warnings,
        _remotes_faults,
        lambda: custom.load()[1],
    ]
    faults: list[Remark] = []
    for read in readers:
        try:
            faults += [("WARN", str(fault), "") for fault in read()]
        except DadError as error:
            faults.append(("FAIL", str(error), "Correct the file; until then it is not used."))
    if rival.is_running():
        faults.append(("WARN", rival.NOTICE, ""))
    yield from faults or [("PASS", paths.config_dir(), "")]


def _project() -> Iterator[Remark]:
    if not os.path.exists(FILE_NAME):
        yield "SKIP", f"there is no {FILE_NAME} here", ""
        return
    findings = project.validate(".")
    for each in findings:
        yield "FAIL" if each.severity == "error" else "WARN", f"{FILE_NAME}:{each.line}: {each.message}", ""
    if not findings:
        yield "PASS", FILE_NAME, ""


CHECKS = (
    *(_dad, _tmux, _git, _terminal, _sandbox),
    *(_state, _daemon, _sockets),
    *(_agents, _hooks, _config, _project),
)
