"""What a person does with team runs and lessons once they exist."""

import asyncio
import shutil
from dataclasses import replace

from dad.api import team as api
from dad.core.team import phases
from dad.core.team.lessons import Lesson
from dad.core.team.run import ENDED, TeamRun
from dad.daemon import environment, launch
from dad.daemon.deck import Deck
from dad.daemon.registry import serves
from dad.daemon.state import Transaction
from dad.daemon.team import table, workspace
from dad.daemon.team.table import LESSONS, TEAM_RUNS
from dad.daemon.units import intake, leaving
from dad.daemon.units import table as units
from dad.errors import DadError
from dad.git.repository import locate
from dad.git.run import Git


@serves(api.ListTeamRuns)
async def list_runs(deck: Deck, call: api.ListTeamRuns) -> list[TeamRun]:
    return [replace(run, ledger=()) for run in table.everything(deck) if call.archived or not run.archived]


@serves(api.GetTeamRun)
async def get(deck: Deck, call: api.GetTeamRun) -> TeamRun:
    id = table.find(deck, call.run).id
    await deck.until(lambda: table.get(deck, id).updated_at != call.after)
    return table.get(deck, id)


def _unfinished(deck: Deck, name: str) -> TeamRun:
    if (run := table.find(deck, name)).status in ENDED:
        raise DadError(f"{run.name} is already {run.status}", "too_late")
    return run


async def _stop(deck: Deck, run: TeamRun) -> TeamRun:
    with deck.change() as tx:
        tx.answer(table.save(tx, run))
    await workspace.survivors(deck, run, workspace.PATIENCE_SECONDS)
    return table.get(deck, run.id)


@serves(api.PauseTeamRun)
async def pause(deck: Deck, call: api.PauseTeamRun) -> TeamRun:
    run = phases.correct(phases.unseat(_unfinished(deck, call.run)), call.correction or "")
    return await _stop(deck, run if run.status == "paused" else phases.pause(run, phases.BY_REQUEST))


@serves(api.CancelTeamRun)
async def cancel(deck: Deck, call: api.CancelTeamRun) -> TeamRun:
    return await _stop(deck, phases.cancel(_unfinished(deck, call.run), phases.BY_REQUEST))


@serves(api.ResumeTeamRun)
async def resume(deck: Deck, call: api.ResumeTeamRun) -> TeamRun:
    if (run := table.find(deck, call.run)).quarantine:
        await workspace.require_quiet(deck, run)
    run, unit = (
        phases.resume(phases.correct(table.get(deck, run.id), call.correction or "")),
        units.get(deck, run.id),
    )
    intake.require_a_place(deck, unit)
    with deck.change() as tx:
        table.save(tx, run)
        if env := call.env:
            tx.after(lambda: environment.remember(deck, unit.id, env))
        tx.react()
        return tx.answer(table.get(deck, run.id))


async def _ended(deck: Deck, name: str) -> TeamRun:
    if (run := table.find(deck, name)).status not in ENDED:
        raise DadError(f"{run.name} is {run.status}; end it first with: dad team cancel {run.id}", "running")
    if run.quarantine:
        await workspace.require_quiet(deck, run)
    return table.get(deck, run.id)


def _close(tx: Transaction, run: TeamRun) -> None:
    if unit := tx[units.UNITS].get(run.id):
        leaving.close(tx, unit, "")


@serves(api.ArchiveTeamRun)
async def archive(deck: Deck, call: api.ArchiveTeamRun) -> TeamRun:
    run = await _ended(deck, call.run)
    with deck.change() as tx:
        _close(tx, run)
        return tx.answer(table.save(tx, replace(run, archived=True)))


@serves(api.DeleteTeamRun)
async def delete(deck: Deck, call: api.DeleteTeamRun) -> None:
    run = await _ended(deck, call.run)
    with deck.change() as tx:
        _close(tx, run)
        tx.delete(TEAM_RUNS, run.id)
        tx.answer(None)
    await asyncio.to_thread(shutil.rmtree, workspace.screenshots(run), ignore_errors=True)


@serves(api.ListLessons)
async def list_lessons(deck: Deck, call: api.ListLessons) -> list[Lesson]:
    repo = await locate(Git(launch.require_directory(call.dir)))
    return [lesson for lesson in deck[LESSONS].values() if lesson.repo == repo.common]


@serves(api.RetireLesson)
async def retire(deck: Deck, call: api.RetireLesson) -> Lesson:
    with deck.change() as tx:
        return tx.answer(tx.update(LESSONS, call.lesson, state="retired"))
