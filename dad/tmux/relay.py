"""Showing another machine's agent: a window here whose terminal the daemon drives, and a client there."""

import os
import shlex
from dataclasses import dataclass

from dad.tmux.deck import DeckServer
from dad.tmux.quoting import literal

SESSION = "_remote"
TERM = "tmux-256color"
SHOWN = "#{||:#{window_linked},#{window_active_clients}}"  # On a stage, or in `dad attach`.
FIELDS = "\t".join(["#{window_id}", "#{pane_id}", "#{pane_tty}", SHOWN, "#{@dad_remote}"])
# It keeps the terminal open without reading from it, and tells the daemon of each change of size.
HOLDER = 'trap "kill -WINCH $0" WINCH; trap "" INT; sleep 2147483647 & while wait; [ $? -gt 128 ]; do :; done'


@dataclass(frozen=True)
class Relay:
    window: str
    pane: str
    tty: str
    shown: bool
    agent: str

    @classmethod
    def parse(cls, line: str) -> "Relay":
        window, pane, tty, shown, agent = line.split("\t")
        return cls(window, pane, tty, shown == "1", agent)

    def is_same(self, other: "Relay") -> bool:
        """A new tmux server gives out the same ids again."""
        return (self.window, self.agent) == (other.window, other.agent)


def _holder() -> list[str]:
    return ["--", "/bin/sh", "-c", HOLDER, str(os.getpid())]


async def existing(tmux: DeckServer) -> list[Relay]:
    lines = await tmux.run(["list-panes", "-a", "-f", f"#{{==:#S,{SESSION}}}", "-F", FIELDS])
    return [Relay.parse(line) for line in lines]


async def create(tmux: DeckServer, agent: str) -> Relay:
    last = f"={SESSION}:$"
    where = ["new-window", "-a", "-t", last] if await existing(tmux) else ["new-session", "-s", SESSION]
    [line] = await tmux.run(
        [*where, "-d", "-n", literal(agent), *_holder()],
        ["set", "-p", "-t", last, "@dad_remote", agent],
        ["set", "-p", "-t", last, "@csiu", "1"],  # The host's tmux decides what Shift+Enter becomes.
        ["display", "-p", "-t", last, FIELDS],
    )
    return Relay.parse(line)


async def take_over(tmux: DeckServer, relay: Relay) -> Relay:
    """An earlier daemon's window keeps its id, so that a stage goes on showing it."""
    [line] = await tmux.run(
        ["respawn-pane", "-k", "-t", relay.pane, *_holder()], ["display", "-p", "-t", relay.pane, FIELDS]
    )
    return Relay.parse(line)


async def close(tmux: DeckServer, relay: Relay) -> None:
    await tmux.run(["kill-window", "-t", relay.window])


def view_script(program: str, socket: str, agent: str) -> str:
    """For sh on the host. The window is found by its agent's id: after a reboot, window ids mean other agents."""
    tmux = shlex.join([program, "-N", "-u", "-S", socket])
    tagged = shlex.quote(f"#{{==:#{{@dad_agent}},{agent}}}")
    return (
        f"window=$({tmux} list-panes -a -f {tagged} -F '#{{window_id}}' 2>/dev/null | head -n 1); "
        f'[ "$window" ] && exec {tmux} new-session -s _vr$$ /bin/sh -c "read _" \\; set status off \\; '
        'set prefix None \\; set detach-on-destroy on \\; link-window -k -s "$window" -t "=_vr$$:^"'
    )
