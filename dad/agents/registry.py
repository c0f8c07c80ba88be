"""Every agent that dad knows, and which of them a command line starts."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from dad.agents import custom
from dad.agents.adapter import Adapter
from dad.agents.claude import CLAUDE
from dad.agents.codex import CODEX
from dad.agents.devin import DEVIN
from dad.agents.gemini import GEMINI
from dad.agents.opencode import OPENCODE
from dad.agents.pi import PI
from dad.agents.scripted import SCRIPTED

BUILT_IN = {adapter.kind: adapter for adapter in (CLAUDE, CODEX, OPENCODE, PI, GEMINI, DEVIN, SCRIPTED)}
ALIASES = {"claude-code": "claude", "claude_code": "claude", "gemini-cli": "gemini", "open_code": "opencode"}

SHELLS = ("sh", "bash", "zsh", "dash", "fish", "ksh")
PREFIXES = ("env", "exec", "command", "nohup", "nice", "time")
TAKES_VALUE = ("-u", "--unset", "-C", "--chdir", "-n")


def adapters() -> Mapping[str, Adapter]:
    """The user's own files are read again if they have changed. They cannot replace a built-in agent."""
    return {**custom.load()[0], **BUILT_IN}


def by_kind(kind: str) -> Adapter | None:
    kind = ALIASES.get(kind.lower(), kind.lower())
    return (BUILT_IN.get(kind) or adapters().get(kind)) if kind else None


def recognise(command: str) -> Adapter | None:
    """The agent that a shell command line runs, also after `cd x &&`, `VAR=x`, `env` or `sh -c`."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip(";&|()"):
                commands[-1].append(word)
            else:
                commands.append([])
    except ValueError:
        return None
    return next(filter(None, map(_program, commands)), None)


def _program(words: Sequence[str]) -> Adapter | None:
    while words and (re.match(r"\w+=|-", words[0]) or os.path.basename(words[0]) in PREFIXES):
        words = words[2 if words[0] in TAKES_VALUE else 1 :]
    name = os.path.basename(words[0]) if words else ""
    if name in SHELLS:
        scripts = (words[i + 1] for i, word in enumerate(words[:-1]) if re.fullmatch(r"-[a-z]*c", word))
        return recognise(next(scripts, ""))
    return next((adapter for adapter in adapters().values() if adapter.program == name), None)
