"""The tables of team runs and lessons, and keeping a run, its unit, its card and the inbox in step."""

from collections.abc import Callable
from dataclasses import replace
from typing import Concatenate, ParamSpec

from dad.core.records import Agent, Attention
from dad.core.team import lessons, phases, report, standing
from dad.core.team.lessons import Lesson
from dad.core.team.run import ENDED, TeamRun
from dad.core.units import STOPPED, UNFINISHED, Unit
from dad.daemon import attention
from dad.daemon.deck import Deck
from dad.daemon.state import State, Table, Transaction
from dad.daemon.tables import AGENTS
from dad.daemon.units import leaving, outcomes
from dad.daemon.units import table as units
from dad.daemon.units.table import UNITS
from dad.errors import DadError

P = ParamSpec("P")
KIND = "team"
TEAM_RUNS = Table("team-runs", TeamRun, live=lambda run: run.status not in ENDED or bool(run.quarantine))
LESSONS = Table("lessons", Lesson, public=False)


def get(state: State, id: str) -> TeamRun:
    if not (run := state.find(TEAM_RUNS, id)):
        raise DadError(f"there is no team run {id}", "not_found")
    return run


def everything(state: State) -> list[TeamRun]:
    known = {run.id: run for run in (*state.history(TEAM_RUNS), *state[TEAM_RUNS].values())}
    return sorted(known.values(), key=lambda run: run.created_at)


def find(state: State, wanted: str) -> TeamRun:
    """The run that an id, a name, a branch or a task means: a live one, or else the latest."""
    if run := state.find(TEAM_RUNS, wanted):
        return run
    named = [run for run in everything(state) if wanted and wanted in (run.name, run.branch, run.task)]
    live = [run for run in named if run.status not in ENDED]
    if len(live) > 1:
        candidates = ", ".join(f"{run.id} (in {run.project})" for run in live)
        raise DadError(f"{wanted!r} could be any of: {candidates}", "ambiguous")
    if not named:
        raise DadError(f"no team run is called {wanted!r}; `dad runs` lists them", "not_found")
    return (live or named)[-1]


def save(tx: Transaction, run: TeamRun) -> TeamRun:
    return (
        run if run == tx.state.find(TEAM_RUNS, run.id) else tx.put(TEAM_RUNS, replace(run, updated_at=tx.now))
    )


def apply(
    deck: Deck,
    id: str,
    rule: Callable[Concatenate[TeamRun, P], TeamRun],
    /,
    *args: P.args,
    **fields: P.kwargs,
) -> TeamRun:
    """Move the run, as it is now, by one rule."""
    with deck.change() as tx:
        return save(tx, rule(get(deck, id), *args, **fields))


@UNITS.reacts
def _follow_unit(tx: Transaction, old: Unit | None, new: Unit | None) -> None:
    if not new or new.kind != KIND:
        return
    if not old:
        place = {
            name: getattr(new, name) for name in ("id", "name", "project", "dir", "branch", "base", "sandbox")
        }
        save(tx, TEAM_RUNS.codec.validate_python({**new.options["run"], **place, "created_at": tx.now}))
    elif run := tx.state.find(TEAM_RUNS, new.id):
        unit = units.get(tx.state, new.id)
        if unit.state == "cancelled":
            save(tx, phases.cancel(run, unit.reason))
        elif unit.state == "landed":
            save(tx, phases.cancel(run, "it was landed by hand"))
        elif unit.state == "failed" and run.status == "queued":
            save(tx, phases.pause(run, unit.reason))
        elif unit.state in ("queued", "preparing") and run.status == "queued":
            save(tx, replace(run, reason=unit.reason))
        elif unit.state in ("queued", "preparing") and old.state in STOPPED:  # By `dad queue start`.
            save(tx, phases.resume(run))


@AGENTS.reacts
def _close_with_its_card(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    unit = units.of_agent(tx.state, old) if old and not new else None
    if old and unit and unit.kind == KIND and old.id in (unit.agent, unit.setup_agent):
        leaving.close(tx, unit, "it was closed")


@TEAM_RUNS.reacts
def _follow_status(tx: Transaction, old: TeamRun | None, new: TeamRun | None) -> None:
    if not old or not new or old.status == new.status or not (unit := tx.state.find(UNITS, new.id)):
        return
    if new.status == "done":
        outcomes.finish(tx, unit.id, report.closing(new))
    elif new.status == "cancelled":
        leaving.close(tx, unit, new.reason)
    elif new.status == "queued" and unit.state not in ("queued", "preparing"):
        if unit.state == "failed":
            leaving.close(tx, unit, "")  # Its setup starts over, in a new pane.
        units.flag(tx, tx.update(UNITS, unit.id, state="queued", reason="", closed=False, kept=""), "kept")
    elif new.status != "queued" and unit.state in UNFINISHED:
        tx.update(UNITS, unit.id, state=new.status, reason=new.reason)
    for lesson in list(lessons.learn(tx[LESSONS].values(), new, unit.repo, tx.now)):
        tx.put(LESSONS, lesson)


@TEAM_RUNS.reacts
def _show(tx: Transaction, old: TeamRun | None, new: TeamRun | None) -> None:
    if not new or not (unit := tx.state.find(UNITS, new.id)):
        return
    if not old or (old.status, old.stage) != (new.status, new.stage):
        tx.log("team", unit.agent, f"{new.name} is {new.status} at {new.stage} {new.reason}".strip())
    attention.show(tx, _needs(old, unit) if old else None, _needs(new, unit))
    if board := tx[AGENTS].get(unit.agent):
        badges = {**standing.badges(new), **board.badges, **standing.badges(new)}
        tx.update(AGENTS, board.id, badges={name: text for name, text in badges.items() if text})


def _needs(run: TeamRun, unit: Unit) -> Attention | None:
    if run.quarantine:
        title, text = f"{run.name} is quarantined", standing.quarantine(run)
    elif run.status == "paused" and run.reason != phases.BY_REQUEST and unit.state != "failed":
        title = f"{run.name} is paused: {run.reason.splitlines()[0]}"
        text = "\n".join([*run.findings, f"To go on: dad team --resume {run.id} [-d CORRECTION]"])[-2000:]
    else:
        return None
    about = {"agent": unit.agent, "run": unit.run, "ref": run.id}
    return Attention(id=f"team-{run.id}", kind="error", title=title, text=text, since=run.updated_at, **about)
