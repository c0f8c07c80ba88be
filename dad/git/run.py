"""Running git, and a project's own commands, without blocking the event loop."""

import asyncio
import os
import signal
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from subprocess import DEVNULL, PIPE, STDOUT

from dad.errors import DadError

# Set inside a git hook or alias, these would point every command at another repository.
REDIRECTIONS = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",  # Looking must never make an agent's own git find the index locked.
}
# The command's process group ends when our end of its input closes, even if we were killed.
TETHER = """
exec 3<&0 </dev/null
(cd /; trap '' TERM; read _ <&3; kill -TERM 0; sleep 0.2; kill -KILL 0) &
exec "$@" 3<&-
"""
NO_HOOKS = ("core.hooksPath=/dev/null", "core.fsmonitor=false")
NETWORK_SECONDS = 1800
KEPT_OUTPUT = 8000


@dataclass(frozen=True)
class Result:
    code: int
    out: str
    err: str = ""

    @property
    def complaint(self) -> str:
        """The line of the output that says what went wrong."""
        lines = [line.strip() for line in (self.err or self.out).splitlines() if line.strip()]
        errors = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
        return printable((errors or lines or [f"exit code {self.code}"])[0])


def printable(text: str) -> str:
    """File names and contents are any bytes; what is stored or shown must be text."""
    return os.fsencode(text).decode(errors="replace")


def environment(env: Mapping[str, str] | None) -> dict[str, str]:
    return {name: value for name, value in (env or os.environ).items() if name not in REDIRECTIONS}


async def run(
    command: Sequence[str],
    env: Mapping[str, str],
    input: str = "",
    dir: str = "/",
    seconds: float | None = None,
) -> Result:
    """Run a program to its end. It has a session of its own, so it is not cut short when we are."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=dir,
            env=env,
            stdin=PIPE if input else DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
    except FileNotFoundError as error:
        cause = f"{dir} does not exist" if error.filename == dir else f"{command[0]} is not installed"
        raise DadError(cause, "missing") from None
    try:
        out, err = await asyncio.wait_for(process.communicate(os.fsencode(input) or None), seconds)
    except TimeoutError:
        os.killpg(process.pid, signal.SIGTERM)
        raise DadError(f"{command[0]} gave no answer in {seconds:g} s", "no_answer") from None
    return Result(await process.wait(), os.fsdecode(out), os.fsdecode(err))


async def run_tethered(command: Sequence[str], env: Mapping[str, str], dir: str) -> Result:
    """Run a program that must not outlive the caller or leave children. Keeps the end of its output."""
    if not os.path.isdir(dir):
        raise DadError(f"{dir} does not exist", "missing")
    theirs, ours = os.pipe()
    with tempfile.TemporaryFile() as log, open(theirs) as tether, open(ours, "w"):
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", TETHER, "sh", *command),
            cwd=dir,
            env=env,
            stdin=tether,
            stdout=log,
            stderr=STDOUT,
            start_new_session=True,
        )
        code = await process.wait()
        log.seek(max(0, log.seek(0, os.SEEK_END) - KEPT_OUTPUT))
        return Result(code, log.read().decode(errors="replace"))


@dataclass(frozen=True)
class Git:
    """git in one directory: `await git("status")` gives its output, or raises with its complaint."""

    dir: str
    env: Mapping[str, str] | None = None
    prefix: Sequence[str] = ()  # Goes before `git`, such as a sandbox.
    variables: Mapping[str, str] = field(default_factory=dict)
    hooks: bool = (
        True  # The user's settings may name hooks by a path in the checkout, which agents can write.
    )

    def at(self, dir: str, **variables: str) -> "Git":
        return replace(self, dir=dir, variables=variables)

    @property
    def environment(self) -> dict[str, str]:
        env = {**environment(self.env), **UNATTENDED, **self.variables}
        if not self.hooks:  # A relative folder on the PATH would be the agent's too.
            env["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(env)))
        return env

    @property
    def program(self) -> list[str]:
        settings = ["core.quotePath=false", *([] if self.hooks else NO_HOOKS)]
        return [*self.prefix, "git", *(word for setting in settings for word in ("-c", setting))]

    async def attempt(self, *arguments: str, input: str = "") -> Result:
        may_hang = self.prefix or arguments[0] in ("fetch", "fetch-pack", "ls-remote", "pull", "push")
        seconds = NETWORK_SECONDS if may_hang else None
        return await run([*self.program, *arguments], self.environment, input, self.dir, seconds)

    async def __call__(self, *arguments: str, input: str = "") -> str:
        result = await self.attempt(*arguments, input=input)
        if result.code:
            raise DadError(f"git {arguments[0]} failed: {result.complaint}", "git")
        return result.out.removesuffix("\n")

    async def succeeds(self, *arguments: str) -> bool:
        return (await self.attempt(*arguments)).code == 0

    async def entries(self, command: str, *arguments: str) -> list[str]:
        return (await self(command, "-z", *arguments)).split("\0")[:-1]

    async def commit(self, revision: str) -> str:
        """The commit that a revision names, or nothing."""
        return (await self.attempt("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")).out.strip()

    async def tip(self, branch: str) -> str:
        found = await self.attempt("show-ref", "--verify", "--hash", f"refs/heads/{branch}")
        return found.out.strip()

    async def contains(self, commit: str, ancestor: str) -> bool:
        return await self.succeeds("merge-base", "--is-ancestor", ancestor, commit)
