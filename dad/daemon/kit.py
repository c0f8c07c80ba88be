"""The small programs that dad puts in a pane's reach: its own command, the hook, and the shims."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dad import hook, paths
from dad.agents import files
from dad.agents.adapter import Adapter, Kit
from dad.agents.registry import adapters
from dad.core.records import Agent
from dad.local.startup import OWN_COMMAND

SHIM = """#!/bin/sh
real={pinned}
set -f; IFS=:
for folder in $PATH; do
  [ -z "$real" ] && [ "$folder" != {here} ] && [ -f "$folder"/{program} ] && [ -x "$folder"/{program} ] &&
    real=$folder/{program}
done
[ -n "$real" ] || {{ echo {program}: not found >&2; exit 127; }}
case "$1" in {passthrough}) exec "$real" "$@" ;; esac
# An agent that another runs as a tool is not this pane's agent.
[ -z "{inside}" ] || {{ unset DOT_AGENT_DECK_PANE_ID; exec "$real" "$@"; }}
export DOT_AGENT_DECK_INSIDE=1
rm {ticket} 2>/dev/null || exec "$real" {flags} "$@"
# A prompt in the user's own command has been given once, and a resumed conversation must not get it again.
opening={opening} flag=
[ -z "$opening" ] || for word; do
  shift
  if [ "$word" = "$opening" ]; then flag=; continue; fi
  set -- "$@" ${{flag:+"$flag"}}; flag=
  if [ -n "$word" ] && [ "$word" = {prompt_flag} ]; then flag=$word; else set -- "$@" "$word"; fi
done
exec "$real" {resume} {flags} "$@" {prompt}
"""


@dataclass(frozen=True)
class Start:
    """What a shim needs to know of one launch."""

    pinned: str  # The agent's path, if its command gave one.
    prompt: str
    opening: str  # The first prompt of the conversation that is being resumed.


def _script(path: str, text: str) -> None:
    files.provide(Path(path), text)
    os.chmod(path, 0o700)


def install() -> None:
    """Running agents call these by path, so the paths stay the same from one build to the next."""
    for name in ("dad", "dot-agent-deck"):
        _script(paths.state("kit", "bin", name), f'#!/bin/sh\nexec {shlex.join(OWN_COMMAND)} "$@"\n')
    files.provide(Path(paths.state("kit", "hook.py")), Path(hook.__file__).read_text())
    python = Path(paths.state("kit", "python"))
    if os.path.realpath(python) != os.path.realpath(sys.executable):
        python.unlink(missing_ok=True)
        python.symlink_to(os.path.realpath(sys.executable))


def hook_command(kind: str) -> str:
    forward = shlex.join([paths.state("kit", "python"), "-I", "-S", paths.state("kit", "hook.py"), kind])
    return f'[ -z "$DOT_AGENT_DECK_PANE_ID" ] || exec {forward}'


def ticket(agent_id: str) -> str:
    """Whoever removes this file delivers the launch's first prompt: the shim, or else the mailbox."""
    return paths.pane_dir(agent_id, "spool", "ticket")


def equip(agent: Agent, env: Mapping[str, str], start: Start) -> dict[str, str]:
    """Write a pane's shims for every agent that it might start. Returns the variables that instrument them."""
    shims = paths.pane_dir(agent.id, "bin")
    shutil.rmtree(shims, ignore_errors=True)
    for folder in (shims, paths.pane_dir(agent.id, "spool")):
        os.makedirs(folder, 0o700, exist_ok=True)
    spellings = (shlex.quote(paths.program()), "dad", "dot-agent-deck")
    allowed = [f"{program} {command}" for command in agent.allow for program in spellings]
    variables: dict[str, str] = {}
    for adapter in adapters().values():
        own = adapter.kind == agent.kind
        found = adapter.instrument(Kit(paths.state("kit"), hook_command(adapter.kind), allowed), agent, env)
        variables |= found.env
        # A shim for a program that is not installed would fool a launcher that looks for one.
        if own or _pins(start, adapter) or shutil.which(adapter.program, path=env["PATH"]):
            _script(os.path.join(shims, adapter.program), _shim(agent, adapter, found.args, start))
    Path(ticket(agent.id)).unlink(missing_ok=True)
    os.close(os.open(ticket(agent.id), os.O_CREAT | os.O_EXCL, 0o600))
    return variables


def _pins(start: Start, adapter: Adapter) -> bool:
    return os.path.basename(start.pinned) == adapter.program


def _shim(agent: Agent, adapter: Adapter, flags: Sequence[str], start: Start) -> str:
    resumes = adapter.kind == agent.kind and agent.resume
    resume = adapter.resume_args(agent) if resumes and adapter.resume_args else None
    prompt = adapter.prompt_args(start.prompt) if adapter.prompt_args else ()
    return SHIM.format(
        pinned=shlex.quote(start.pinned if _pins(start, adapter) else ""),
        here=shlex.quote(paths.pane_dir(agent.id, "bin")),
        program=shlex.quote(adapter.program),
        passthrough="|".join(map(shlex.quote, adapter.passthrough or ["--version"])),
        inside="".join(f"${{{name}}}" for name in ("DOT_AGENT_DECK_INSIDE", *adapter.markers)),
        ticket=shlex.quote(ticket(agent.id)),
        opening=shlex.quote(start.opening.replace("\0", "") if resume else ""),
        prompt_flag=shlex.quote(prompt[-2] if len(prompt) > 1 else ""),
        resume=shlex.join(resume or ()),
        flags=shlex.join(flags),
        prompt=shlex.join(prompt if start.prompt else ()),
    )
