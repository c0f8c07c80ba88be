"""What dad must know about one agent CLI. Nothing outside this package asks which agent it is."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dad.core.events import Box, Event, Screen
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
    enter_gap: float = 0  # Seconds for which it ignores Enter after a paste.
    # Hands over a prompt without typing, mid-turn too. False means that it certainly was not taken.
    inject: Callable[[Agent, str], Awaitable[bool]] | None = None
    # Whether its transcript holds this prompt; None if that cannot be told. Runs in a thread.
    has_prompt: Callable[[Agent, str], bool | None] | None = None
    approve_keys: Sequence[str] = ()  # tmux key names.
    deny_keys: Sequence[str] = ()
