"""All that a run writes to the outside. Each write is on the disk before it is sent, and looked for before a repeat."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dad.config.team import Tracker as TrackerSettings
from dad.core.team import phases, report
from dad.core.team.run import Outcome, Receipt, TeamRun
from dad.daemon.deck import Deck
from dad.daemon.team import table, workspace
from dad.daemon.units import table as units
from dad.errors import DadError
from dad.git import merging
from dad.git.run import Git
from dad.trackers.github import GitHub

if TYPE_CHECKING:
    from dad.trackers.tracker import Tracker

Send = Callable[[], Awaitable[Receipt]]
Find = Callable[[], Awaitable[Receipt | None]]

# A repeat of these cannot make a second one: git and GitHub both see that it is already there.
REPEATABLE = ("push", "pull_request")


async def tracker_of(deck: Deck, run: TeamRun) -> "Tracker":
    from dad.trackers.connect import connect

    env = await units.env_of(deck, units.get(deck, run.id))
    return await connect(TrackerSettings.model_validate(run.tracker), env)


async def write(deck: Deck, id: str, outcome: Outcome, send: Send, find: Find) -> None:
    same = (
        each
        for each in table.get(deck, id).outcomes
        if (each.kind, each.about) == (outcome.kind, outcome.about)
    )
    if earlier := next(same, None):
        if earlier.state == "confirmed":
            return
        if receipt := await find():
            _confirm(deck, id, earlier, receipt)
            return
        if earlier.state == "sending" and outcome.kind not in REPEATABLE:
            raise _doubt(deck, id, earlier, "dad was interrupted")
    table.apply(deck, id, phases.with_outcome, outcome := replace(outcome, at=time.time()))
    # A pause must not lose the receipt of what is already on its way.
    if failure := await asyncio.shield(deck.spawn(_send(deck, id, outcome, send, find))):
        raise failure


async def _send(deck: Deck, id: str, outcome: Outcome, send: Send, find: Find) -> DadError | None:
    await asyncio.to_thread(deck.database.flush)
    try:
        _confirm(deck, id, outcome, await send())
    except DadError as error:
        if error.code == "refused":
            table.apply(deck, id, phases.with_outcome, outcome, keep=False)
            return error
        with suppress(DadError):
            if receipt := await find():
                _confirm(deck, id, outcome, receipt)
                return None
        return error if outcome.kind in REPEATABLE else _doubt(deck, id, outcome, str(error))
    return None


def _confirm(deck: Deck, id: str, outcome: Outcome, receipt: Receipt) -> None:
    table.apply(
        deck, id, phases.with_outcome, replace(outcome, state="confirmed", ref=receipt.ref, url=receipt.url)
    )


def _doubt(deck: Deck, id: str, outcome: Outcome, why: str) -> DadError:
    doubt = f"{why}, so the {outcome.kind} may yet appear in the tracker"
    reason = f"{doubt}; on resume dad looks again, and sends it only if it is not there"
    table.apply(deck, id, lambda run: phases.doubt(run, outcome, reason))
    return DadError(reason, "doubted")


def _signed(text: str, mark: str) -> str:
    return f"{text}\n\nFrom a dad team run: {mark}"


async def create_task(deck: Deck, run: TeamRun) -> None:
    tracker, text = await tracker_of(deck, run), _signed(deck.database.text(f"task:{run.id}") or "", run.mark)
    await write(
        deck, run.id, Outcome("task"), lambda: tracker.create(run.title, text),
        lambda: tracker.find_created(run.mark, run.created_at),
    )  # fmt: skip


async def publish(deck: Deck, run: TeamRun) -> None:
    await workspace.require_quiet(deck, run)
    run = table.apply(deck, run.id, phases.publishable, await workspace.look(deck, run))
    if run.status != "running":
        return
    git = Git(run.project, await units.env_of(deck, units.get(deck, run.id)), hooks=False)
    if run.publish != "local" and not await git.contains(f"refs/heads/{run.base}", run.head):
        await _push(deck, run, git)
        if run.publish == "pr":
            await _propose(deck, table.get(deck, run.id), GitHub(run.project, git.env))
    if run.task:
        await _reply(deck, run, await tracker_of(deck, run))
    table.apply(deck, run.id, phases.finished)


async def _push(deck: Deck, run: TeamRun, git: Git) -> None:
    remote, ref = await merging.remote_of(git, run.base), f"refs/heads/{run.branch}"
    receipt = Receipt(f"{remote}/{run.branch} at {run.head[:8]}", "")

    async def send() -> Receipt:
        # This commit and nothing else; and unforced, so never over work that it lacks.
        await git(
            "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", remote, f"{run.head}:{ref}"
        )
        return receipt

    async def find() -> Receipt | None:
        return receipt if f"{run.head}\t{ref}" in (await git("ls-remote", remote, ref)).splitlines() else None

    await write(deck, run.id, Outcome("push", run.head), send, find)


async def _propose(deck: Deck, run: TeamRun, github: GitHub) -> None:
    async def send() -> Receipt:
        return Receipt(
            run.branch, await github.open_pull_request(run.branch, run.base, run.title, report.closing(run))
        )

    async def find() -> Receipt | None:
        return next(
            (Receipt(run.branch, pull.url) for pull in await github.pull_requests("all", run.branch)), None
        )

    await write(deck, run.id, Outcome("pull_request", run.head), send, find)


async def _reply(deck: Deck, run: TeamRun, tracker: "Tracker") -> None:
    for name in report.screenshots(run) if tracker.takes_pictures else ():
        await _upload(deck, run, tracker, name)
    mark = f"{run.mark}-{len(run.ledger)}r"  # A run that is taken further replies again.
    text = _signed(report.closing(table.get(deck, run.id)), mark)
    await write(
        deck, run.id, Outcome("reply", mark), lambda: tracker.reply(run.task, text),
        lambda: tracker.find_reply(run.task, mark),
    )  # fmt: skip


async def _upload(deck: Deck, run: TeamRun, tracker: "Tracker", name: str) -> None:
    data = await asyncio.to_thread(Path(workspace.screenshots(run, name)).read_bytes)
    await write(
        deck, run.id, Outcome("screenshot", name), lambda: tracker.upload(run.task, name, data),
        lambda: tracker.find_upload(run.task, name),
    )  # fmt: skip
