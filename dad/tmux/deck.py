"""The deck's tmux server: a session for each tab, a window for each agent."""

import asyncio
import json
import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dad import paths
from dad.core.events import Screen
from dad.tmux.control import Control, TmuxError, TmuxGone
from dad.tmux.quoting import command_line, literal

HOME_SESSION = "_ctl"
PLACEHOLDER = ["/bin/sh", "-c", "read _"]
HERE = Path(__file__).parent
# What a window made with plain tmux needs to find its deck.
ALWAYS_INHERITED = {"HOME", "PATH", "XDG_STATE_HOME"} | {
    paths.PREFIX + name for name in ("HOME", "STATE_DIR", "ATTACH_SOCKET")
}
# A window notes which agent it was named for, and its name as tmux spelt it. A change since is a person's.
NAMING = (
    "#{?#{==:#{window_panes},1},"
    "#{?#{==:#{@dad_for},#{@dad_agent}},#{?#{==:#{@dad_name},#{window_name}},right,renamed},stale},shared}"
)
# The keeper, and sessions such as a sidebar's view, but never a tab, whatever a person calls it.
INTERNAL = "#{?#{==:#S," + HOME_SESSION + "},#{@dad_keeper},#{?@dad_run,,#{?#{m:_*,#S},1,}}}"
PANE_FIELDS = "\t".join([
    "#{pane_id}", "#{window_id}", "#{pane_pid}", "#{pane_dead}", "#{pane_dead_status}", "#{pane_dead_signal}",
    "#{@dad_agent}", "#{@dad_launch}", NAMING, "#{@dad_run}", INTERNAL, "#{session_name}", "#{pane_current_command}",
    "#{window_name}",
])  # fmt: skip
GLANCED = (
    "#{cursor_x} #{cursor_y} #{cursor_flag} #{pane_width} #{@draft} #{pane_tty} #{pane_current_command} #{pane_title}"
).replace(" ", "\t")
# tmux checks this once a second and says when it changes, which covers whatever has no notification.
WATCHED = "#{S:#{W:#{P:#{pane_id}#{pane_dead}#{pane_current_command}}}}"
CHANGES = ("%subscription-changed", "%unlinked-window", "%window-", "%sessions-changed")


@dataclass(frozen=True)
class Pane:
    id: str
    window: str
    pid: int
    dead: bool
    exit_code: int | None  # None also while tmux has not yet collected it.
    agent: str
    launch: int
    naming: str  # Its window's name is `right`, `renamed` by a person, `stale`, or `shared` with other panes.
    run: str
    internal: bool
    session: str
    program: str
    window_name: str

    @classmethod
    def parse(cls, line: str) -> "Pane":
        id, window, pid, dead, status, signal, agent, launch, naming, run, internal, *names = line.split(
            "\t", 13
        )
        code = int(status) if status else -int(signal) if signal.isdigit() else -1 if signal else None
        return cls(
            id,
            window,
            int(pid),
            dead == "1",
            code,
            agent,
            int(launch or 0),
            naming,
            run,
            bool(internal),
            *names,
        )


@dataclass(frozen=True)
class Glance:
    screen: Screen
    touched: bool  # A person has typed here since the flag was cleared.
    program: str  # The name of the foreground process.
    tty: str


@dataclass(frozen=True)
class Process:
    """What to run in a pane, and the options to tag it with."""

    argv: Sequence[str]
    dir: str
    env: Mapping[str, str]
    tags: Mapping[str, str]

    def arguments(self) -> list[str]:
        variables = [word for name, value in self.env.items() for word in ("-e", f"{name}={value}")]
        return ["-c", literal(self.dir), *variables, "--", *self.argv]


def _tagging(pane: str, tags: Mapping[str, str]) -> list[list[str]]:
    return [["set", "-p", "-t", pane, name, value] for name, value in tags.items()]


def _sending(pane: str, *keys: str) -> list[list[str]]:
    """Keys for this pane alone, even where a person has synchronized its window."""
    alone = ["set", "-p", "-t", pane, "synchronize-panes", "off"]
    return [alone, ["send", "-t", pane, *keys], ["set", "-pu", "-t", pane, "synchronize-panes"]]


async def _start_server(socket: str) -> None:
    command = [*paths.module_command("dad.tmux.bootstrap"), socket, HOME_SESSION, *PLACEHOLDER]
    ran = await asyncio.to_thread(subprocess.run, command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if ran.returncode:
        raise TmuxError(ran.stderr.decode(errors="replace").strip())


class DeckServer:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.identity = ""  # Differs for each server process, across reboots too.
        self._changed = changed
        self._control: Control | None = None

    async def connect(self) -> None:
        """Join the server, starting it first if need be."""
        socket = paths.tmux_socket()
        try:
            self._control = await Control.attach(socket, f"={HOME_SESSION}", self._notified)
        except (TmuxGone, OSError):
            await _start_server(socket)
            self._control = await Control.attach(socket, f"={HOME_SESSION}", self._notified)
        identity, *inherited = await self.run(["display", "-p", "#{pid}-#{start_time}"], ["showenv", "-g"])
        self.identity = identity
        # A pane's environment is given whole at each launch; nothing may seep in from whoever started tmux.
        names = {found[1] for line in inherited if (found := re.match(r"([^=\s-][^=\s]*)=", line))}
        await self.run(
            *(["setenv", "-gu", name] for name in names - ALWAYS_INHERITED),
            ["refresh-client", "-B", f"panes::{WATCHED}"],
        )

    async def configure(self, shell_command: str) -> str:
        """Load dad's configuration, then the user's. Returns tmux's complaint about the latter, if any."""
        await self.run(
            ["source", literal(str(HERE / "deck.conf"))],
            ["source", "-q", literal(str(HERE / "deck_bar.conf"))],
            ["set", "-g", "default-command", shell_command],
        )
        try:
            await self.run(["source", "-q", os.path.join(paths.config_dir(), "tmux.conf")])
        except TmuxError as error:
            return str(error)
        finally:
            await self.run(["set", "-g", "remain-on-exit", "on"], ["set", "-g", "destroy-unattached", "off"])
        return ""

    def _notified(self, line: str) -> None:
        if line.startswith(CHANGES):
            self._changed()

    async def disconnected(self) -> None:
        assert self._control
        await asyncio.shield(self._control.closed)

    async def run(self, *commands: list[str]) -> list[str]:
        if not self._control:
            raise TmuxGone
        return await self._control.run(*commands)

    async def kill(self) -> None:
        with suppress(TmuxGone):
            await self.run(["kill-server"])

    async def panes(self, agent: str = "") -> list[Pane]:
        """Every pane of every tab, or only an agent's."""
        wanted = f"#{{||:#{{==:#S,{HOME_SESSION}}},#{{==:#{{@dad_agent}},{agent}}}}}" if agent else "1"
        panes = [
            Pane.parse(line) for line in await self.run(["list-panes", "-a", "-f", wanted, "-F", PANE_FIELDS])
        ]
        if not any(pane.session == HOME_SESSION for pane in panes):
            raise TmuxGone  # It is shutting down, and a missing pane does not mean a closed one.
        return list({pane.id: pane for pane in panes if not pane.internal}.values())

    async def option(self, target: str, name: str) -> str:
        return "\n".join(await self.run(["display", "-p", "-t", target, f"#{{{name}}}"]))

    async def start(self, process: Process, name: str, run: str, tab: str) -> Pane:
        """Start a process in a new window at the end of a run's session."""
        sessions = [
            line.split("\t") for line in await self.run(["ls", "-F", "#{session_id}\t#{@dad_run}\t#S"])
        ]
        if session := next((id for id, tagged, _ in sessions if tagged == run), None):
            last = f"{session}:$"
            create = ["new-window", "-d", "-a", "-t", last, "-n", literal(name), *process.arguments()]
            return await self._named(await self._spawn(create, process, last), name)
        tab = re.sub(r"[.:\\$]", "-", tab).lstrip("_=") or "tab"
        if any(tab == taken for _, _, taken in sessions):
            tab = f"{tab}-{run}"
        # `new-session -e` would pass this environment on to every later window, so a placeholder goes first.
        new = os.urandom(8).hex()  # A name that is sure to work as a target.
        [pane] = await self.run(
            ["new-session", "-dP", "-F", "#{pane_id}", "-s", new, "-n", literal(name), *PLACEHOLDER],
            ["set", "-t", f"={new}:", "@dad_run", run],
            ["set", "-p", "-t", f"={new}:", "@dad_agent", process.tags["@dad_agent"]],
            ["rename-session", "-t", f"={new}", "--", literal(tab)],
        )
        return await self._named(await self.restart(process, pane), name)

    async def _named(self, pane: Pane, name: str) -> Pane:
        await self.rename(pane.id, name)
        return pane

    async def restart(self, process: Process, pane: str) -> Pane:
        # The old title would pass for a sign that the new agent is ready.
        await self.run(["select-pane", "-t", pane, "-T", ""], ["set", "-pu", "-t", pane, "@draft"])
        return await self._spawn(["respawn-pane", "-k", "-t", pane, *process.arguments()], process, pane)

    async def _spawn(self, command: list[str], process: Process, target: str) -> Pane:
        [line] = await self.run(
            command,
            *_tagging(target, process.tags),
            ["display", "-p", "-t", target, PANE_FIELDS],
        )
        return Pane.parse(line)

    async def tag(self, pane: str, tags: Mapping[str, str]) -> None:
        await self.run(*_tagging(pane, tags))

    async def rename(self, pane: str, name: str) -> None:
        await self.run(
            ["rename-window", "-t", pane, "--", literal(name)],
            ["set", "-wF", "-t", pane, "@dad_name", "#{window_name}"],
            ["set", "-wF", "-t", pane, "@dad_for", "#{@dad_agent}"],
        )

    async def keep(self, process: Process) -> None:
        """Run a process in dad's own session, unless it is what started this one."""
        home = f"={HOME_SESSION}:"
        found = await self.run(["list-panes", "-s", "-t", home, "-f", "#{@dad_keeper}", "-F", PANE_FIELDS])
        if not found:
            create = ["new-window", "-d", "-a", "-t", f"{home}$", *process.arguments()]
            await self.run(create, ["set", "-p", "-t", f"{home}$", "@dad_keeper", "1"])
        elif (keeper := Pane.parse(found[0])).pid != os.getppid():
            await self.run(["respawn-pane", "-k", "-t", keeper.id, *process.arguments()])

    async def store_environment(self, key: str, env: Mapping[str, str] | None) -> None:
        """Keep a launch environment in the server's memory, where it outlives the daemon and touches no disk."""
        name = f"DAD_ENV_{key}"
        await self.run(["setenv", "-gu", name] if env is None else ["setenv", "-gh", name, json.dumps(env)])

    async def stored_environment(self, key: str) -> dict[str, str] | None:
        stored = await self.option(f"={HOME_SESSION}:", f"DAD_ENV_{key}")
        return json.loads(stored) if stored else None

    async def _captured(self, pane: str, *flags: str) -> tuple[list[str], str]:
        """A pane's rows and its state. They come through a file, since tmux leaks all that `capture-pane -p`
        prints to a control client."""
        name = f"capture-{os.urandom(6).hex()}"
        file = Path(paths.run(name))
        try:
            [state] = await self.run(
                ["capture-pane", "-b", name, "-t", pane, *flags],
                ["display", "-p", "-t", pane, GLANCED],
                ["save-buffer", "-b", name, literal(str(file))],
                ["delete-buffer", "-b", name],
            )
            return file.read_bytes().decode(errors="replace").removesuffix("\n").split("\n"), state
        except OSError as error:
            raise TmuxError(f"cannot read {file}: {error.strerror}") from None
        finally:
            file.unlink(missing_ok=True)

    async def glance(self, pane: str) -> Glance:
        rows, state = await self._captured(pane, "-e")
        x, y, visible, width, touched, tty, program, title = state.split("\t", 7)
        screen = Screen(tuple(rows), title, (int(x), int(y)), visible == "1", int(width))
        return Glance(screen, bool(touched), program, tty)

    async def capture(self, pane: str) -> Screen:
        return (await self.glance(pane)).screen

    async def text(self, pane: str, lines: int | None = None) -> str:
        """The visible text, or the last `lines` of it and its history."""
        rows, _ = await self._captured(pane, "-J", "-S", str(-(lines or 0)))
        kept = "\n".join(row.rstrip() for row in rows).rstrip().split("\n")
        return "\n".join(kept[-lines:] if lines else kept)

    async def press(self, pane: str, *keys: str) -> None:
        await self.run(["copy-mode", "-q", "-t", pane], *_sending(pane, *keys))

    async def paste_unless_touched(self, pane: str, text: str) -> bool:
        buffer = f"dad{pane}"
        paste = ["paste-buffer", "-p", "-d", "-b", buffer, "-t", pane]
        return await self._unless_touched(pane, ["set-buffer", "-b", buffer, "--", text], paste)

    async def enter_unless_touched(self, pane: str) -> bool:
        return await self._unless_touched(pane, *_sending(pane, "Enter"))

    async def erase_unless_touched(self, pane: str) -> bool:
        return await self._unless_touched(pane, *_sending(pane, *["C-u"] * 40))  # Each may erase only a row.

    async def _unless_touched(self, pane: str, *commands: list[str]) -> bool:
        """tmux makes the test and the write in one step, so no key can come between them."""
        write = command_line(["copy-mode", "-q", "-t", pane], *commands, ["display", "-p", "written"])
        # Pasting into a dead pane crashes tmux 3.3.
        return bool(await self.run(["if", "-F", "-t", pane, "#{?pane_dead,0,#{?@draft,0,1}}", write]))

    async def clear_touched(self, pane: str) -> None:
        await self.run(["set", "-pu", "-t", pane, "@draft"])

    async def collect_exits(self) -> None:
        """tmux 3.3 sometimes misses a child's exit until another child ends."""
        await self.run(["run-shell", "-b", "true"])

    async def idle_views(self) -> set[str]:
        sessions = await self.run(["ls", "-F", "#{?session_attached,,#{?#{m:_v*,#S},#{session_id},}}"])
        return set(filter(None, sessions))
