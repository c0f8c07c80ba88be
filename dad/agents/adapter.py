"""What dad must know about one agent CLI. Nothing outside this package asks which agent it is."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dad.core.events import Activity, Box, Event, Screen, Usage
from dad.core.records import Agent


@dataclass(frozen=True)
class Kit:
    """What dad offers an adapter to instrument a pane with."""

    dir: str  # For the adapter's own files, such as a plugin. Shared by all panes.
    hook: str  # A shell command that forwards the JSON on its stdin as this adapter's event.
    allowed: Sequence[str]  # Shell command prefixes that this pane may run without asking.


@dataclass(frozen=True)
class Instrumentation:
    env: Mapping[str, str] = field(default_factory=dict)
    args: Sequence[str] = ()  # The shim puts them before the user's own.


@dataclass
class Tally:
    """What a transcript has said so far."""

    offset: int = 0
    model: str = ""
    tokens: int | None = None
    context: int | None = None
    window: int = 0
    cost_usd: float | None = None
    ending: Event | None = None  # How its latest turn ended, if in a way that no hook reports.
    reply: str = ""  # The reply that was counted last.

    def count(self, reply: str, model: str, context: float, output: float) -> None:
        """Add one model reply, which a transcript may repeat on several rows."""
        if context:
            before = (self.context or 0) if reply and reply == self.reply else 0
            self.reply, self.model, self.context = reply, model, int(context + output)
            self.tokens = (self.tokens or 0) - before + self.context

    @property
    def usage(self) -> Usage:
        return Usage(self.model, self.tokens, self.context, self.cost_usd)


SHOWN: Mapping[str, Activity] = {"busy": "busy", "ready": "idle", "dialog": "waiting"}


def box_activity(agent: Agent, box: Box) -> Activity:
    return SHOWN.get(box.state, "")


@dataclass(frozen=True, kw_only=True)
class Adapter:
    kind: str
    label: str
    program: str  # The name that the shim takes on the pane's PATH.
    markers: Sequence[str] = ()  # Variables that it sets for its tools. New panes must not inherit them.
    passthrough: Sequence[str] = ()  # First arguments that start no session, such as `--version`.

    # Runs in a thread before every launch of any pane, since a launcher may start any agent. It is given
    # the pane's record and environment, and must be quick.
    instrument: Callable[[Kit, Agent, Mapping[str, str]], Instrumentation]
    translate: Callable[[Mapping[str, Any]], Sequence[Event]]
    read_box: Callable[[Screen], Box]
    announces_start: bool = False  # It is not ready until its `started` event, whatever the screen shows.

    prompt_args: Callable[[str], Sequence[str]] | None = None  # They go last.
    resume_args: Callable[[Agent], Sequence[str] | None] | None = (
        None  # They go first. None: nothing to resume.
    )
    allows_heredoc: bool = False  # An allowed command stays allowed when a quoted heredoc follows it.
    enter_gap: float = 0  # Seconds for which it ignores Enter after a paste.
    # Hands over a prompt without typing, mid-turn too. False means that it certainly was not taken.
    inject: Callable[[Agent, str], Awaitable[bool]] | None = None
    # Whether its transcript holds this prompt; None if that cannot be told. Runs in a thread.
    has_prompt: Callable[[Agent, str], bool | None] | None = None
    approve_keys: Sequence[str] = ()  # tmux key names.
    deny_keys: Sequence[str] = ()

    # Evidence for what its events leave out. These two run in a thread.
    read_row: Callable[[Tally, Mapping[str, Any]], None] | None = None  # One row of its transcript.
    activity: Callable[[Agent, Box], Activity] = box_activity
    subagent_files: str = ""  # Their transcripts: a glob under the main one's path, less its suffix.
    reports: bool = True  # False: it sends no events, and its screen is all there is.
