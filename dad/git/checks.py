"""Running a project's checks, with the result tied to one commit."""

import asyncio
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from dad.core.units import some
from dad.errors import DadError
from dad.git.losses import status
from dad.git.run import Git, environment, printable, run_tethered

CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f]")


class CheckFailed(DadError):
    """Its first line names the command; the end of that command's output follows."""

    def __init__(self, name: str, command: str, how: str, output: str = "") -> None:
        message = f"the {name} command ({command}) {how}\n{CONTROL.sub('', output)}"
        super().__init__(message.strip(), "check_failed")


@dataclass(frozen=True, kw_only=True)
class Runner:
    """Where and how commands run."""

    dir: str
    env: Mapping[str, str] | None = None
    wrapper: Sequence[str] = ()
    minutes: float = 30  # For each command.
    announce: Callable[[str], object] = lambda name: None

    async def run(self, commands: Mapping[str, str]) -> None:
        """Run them in order, and raise `CheckFailed` at the first that fails."""
        for name, command in commands.items():
            self.announce(name)
            line = [*self.wrapper, "/bin/sh", "-c", command]
            try:
                async with asyncio.timeout(self.minutes * 60):
                    result = await run_tethered(line, environment(self.env), self.dir)
            except TimeoutError:
                raise CheckFailed(name, command, f"was stopped after {self.minutes:g} minutes") from None
            if result.code:
                raise CheckFailed(name, command, f"failed with exit code {result.code}", result.out)


async def clean_commit(git: Git) -> str:
    """The commit that is checked out, if the files are exactly that commit."""
    if changed := [printable(path) for _, path in await status(git)]:
        raise DadError(f"there are uncommitted changes ({some(changed, 10)}); commit them first", "dirty")
    return await git("rev-parse", "--verify", "HEAD")


async def check_commit(git: Git, commit: str, runner: Runner, commands: Mapping[str, str]) -> None:
    """Run the checks on a `clean_commit`. They prove nothing if it changes meanwhile, so that raises too."""
    await runner.run(commands)
    if await git.commit("HEAD") != commit or await status(git, "--untracked-files=no"):
        raise DadError("files changed while the checks ran; commit the changes and try again", "dirty")
