"""The rules of a team run. Each function takes a run and what happened, and gives the run as it is then.

The run itself says what is owed next, so a daemon that has just started needs nothing else. A gate is passed
for one commit, and `publishable` is the only way out.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dad.core.team.run import ENDED, PHASES, Entry, Outcome, Seat, Stage, TeamRun, Tree, gates, latest
from dad.errors import DadError

REPAIRS = 1
REWORKS = 1
SETBACKS = 3
FIRST: dict[str, Stage] = {"team": "intake", "solo": "solo", "security": "inspect"}
NO_COMMIT = "EXECUTION reported work but made no commit."
BY_REQUEST = "at your request"


def _enter(run: TeamRun, stage: Stage, **fields: Any) -> TeamRun:
    return replace(run, stage=stage, phase=PHASES[stage], seats=(), **fields)


def opened(run: TeamRun, tree: Tree, fork: str) -> TeamRun:
    return _enter(run, FIRST[run.mode], start=fork, head=tree.commit)


def seated(run: TeamRun, roles: Sequence[str], tree: Tree) -> TeamRun:
    """Begin a stage that agents carry out."""
    if _is_pinned(run) and (change := _change(run, tree)):
        return _void(run, change)
    return replace(run, seats=[Seat(role) for role in roles], head=tree.commit)


def with_seat(run: TeamRun, role: str, **fields: Any) -> TeamRun:
    return replace(run, seats=[replace(seat, **fields) if seat.role == role else seat for seat in run.seats])


def missed(run: TeamRun, seat: Seat, how: str) -> TeamRun:
    """A turn ended with no hand-off, or the hand-off was refused."""
    run = with_seat(run, seat.role, misses=seat.misses + 1)
    return run if seat.misses < REPAIRS else pause(run, f"{seat.role} {how}")


def handed_off(run: TeamRun, seat: Seat, output: Mapping[str, Any]) -> TeamRun:
    if "blocked" in output:
        run = with_seat(run, seat.role, misses=REPAIRS + 1)
        return pause(run, f"{seat.role} needs you: {output['blocked']}")
    return with_seat(run, seat.role, output=output)


def spoken_to(run: TeamRun, seat: Seat) -> TeamRun:
    """A person who answers the role that paused the run has resumed it."""
    if seat.misses <= REPAIRS:
        return run
    run = with_seat(run, seat.role, misses=0)
    return (
        run if any(each.misses > REPAIRS for each in run.seats) else replace(run, status="running", reason="")
    )


def settled(run: TeamRun, tree: Tree, now: float) -> TeamRun:
    """End a stage in which every role has handed off and stopped."""
    outputs = {seat.role: seat.output or {} for seat in run.seats}
    for role, output in outputs.items():
        run = _record(
            _carry(run, output.get("open_items", ()), output.get("resolved", ())), role, output, tree, now
        )
    if _is_pinned(run) and (change := _change(run, tree)):
        return _void(run, change)
    if run.stage == "build":
        run = _flag_idleness(run, tree)
    run = replace(run, head=tree.commit)
    match run.stage:
        case "intake":
            intake = latest(run, "intake")
            profile = intake["scope"] if run.profile == "auto" else run.profile
            return _enter(
                run, "build" if profile == "small" else "plan", profile=profile, areas=intake["areas"]
            )
        case "plan":
            return _enter(run, "build")
        case "build":
            return _enter(run, "checks")
        case "audit" | "review":
            return _judged(run, outputs)
        case _:
            return _enter(run, "publish")


def checked(run: TeamRun, tree: Tree, commands: Mapping[str, str], failure: str, now: float) -> TeamRun:
    failure = failure or tree.dirty
    summary = failure or (f"{', '.join(commands)} passed" if commands else "the project has no [checks]")
    output = {"summary": summary, "passed": not failure, "commands": dict(commands)}
    run = _record(replace(run, head=tree.commit), "dad", output, tree, now)
    if failure:
        return _set_back(replace(run, checked=""), [failure], "the checks still fail")
    return _enter(run, "audit", checked=tree.commit)


def _judged(run: TeamRun, verdicts: Mapping[str, Mapping[str, Any]]) -> TeamRun:
    findings = [f"{role}: {finding}" for role, output in verdicts.items() for finding in output["findings"]]
    if all(output["verdict"] == "approved" for output in verdicts.values()):
        run = _carry(run, findings)  # What did not stop an approval is still worth telling.
        if run.stage == "audit":
            return _enter(run, "review", audited=run.head)
        return _enter(run, "summary", approved=run.head, findings=())
    if run.stage == "audit":
        return _set_back(replace(run, audited=""), findings, "the architect still rejects the work")
    run = _enter(run, "build", findings=findings, approved="", reworks=run.reworks + 1, setbacks=0)
    return run if run.reworks <= REWORKS else pause(run, "the review asked for changes again")


def _set_back(run: TeamRun, findings: Sequence[str], why: str) -> TeamRun:
    run = _enter(run, "build", findings=findings, setbacks=run.setbacks + 1)
    return run if run.setbacks < SETBACKS else pause(run, f"{why} after {SETBACKS} attempts")


def _is_pinned(run: TeamRun) -> bool:
    return run.mode == "team" and run.stage in ("audit", "review", "summary", "publish")


def _change(run: TeamRun, tree: Tree) -> str:
    if tree.commit != run.head:
        return f"the branch moved from {run.head[:8]} to {tree.commit[:8]}"
    return tree.dirty


def _void(run: TeamRun, change: str) -> TeamRun:
    reason = f"the work changed after it was checked, so it must pass every gate again: {change}"
    return pause(_enter(run, "checks", checked="", audited="", approved=""), reason)


def publishable(run: TeamRun, tree: Tree) -> TeamRun:
    """The run unchanged if this exact tree may be published, and otherwise paused."""
    shut = [name for name, is_open in gates(run).items() if not is_open]
    if _is_pinned(run) and (fault := _change(run, tree) or (shut and f"it lacks {', '.join(shut)}")):
        return _void(run, fault)
    return run


def finished(run: TeamRun) -> TeamRun:
    return replace(run, status="done", reason="")


def _flag_idleness(run: TeamRun, tree: Tree) -> TeamRun:
    if tree.commit == run.head:
        return _carry(run, [NO_COMMIT])
    return _carry(run, (), [id for id, text in run.open_items.items() if text == NO_COMMIT])


def _carry(run: TeamRun, raised: Iterable[str], resolved: Sequence[str] = ()) -> TeamRun:
    items = {id: text for id, text in run.open_items.items() if id not in resolved}
    count = run.items_raised
    for text in raised:
        if text not in items.values():
            count += 1
            items[f"o{count}"] = text
    return replace(run, open_items=items, items_raised=count)


def _record(run: TeamRun, role: str, output: Mapping[str, Any], tree: Tree, now: float) -> TeamRun:
    entry = Entry(
        stage=run.stage, phase=run.phase, role=role, before=run.head, after=tree.commit, output=output,
        open_items=list(run.open_items.values()), at=now,
    )  # fmt: skip
    return replace(run, ledger=[*run.ledger, entry])


def pause(run: TeamRun, reason: str) -> TeamRun:
    return replace(run, status="paused", reason=reason)


def cancel(run: TeamRun, reason: str) -> TeamRun:
    return run if run.status in ENDED else replace(unseat(run), status="cancelled", reason=reason)


def unseat(run: TeamRun) -> TeamRun:
    """Part from the stage's agents. Hand-offs that they have given still count."""
    return replace(run, seats=[Seat(seat.role, output=seat.output) for seat in run.seats])


def correct(run: TeamRun, correction: str) -> TeamRun:
    return replace(run, corrections=[*run.corrections, correction], replan=True) if correction else run


def resume(run: TeamRun) -> TeamRun:
    """Queue it again. After a correction it plans anew, against the work that is there."""
    if run.status in ("queued", "running"):
        raise DadError(f"{run.name} is {run.status}; to correct it, pause it first", "too_late")
    if run.status == "done" and not run.replan:
        raise DadError(f"{run.name} is done; to take it further, say what to change with -d", "too_late")
    if run.replan and run.stage != "open":
        stage = "plan" if run.mode == "team" and run.stage != "intake" else FIRST[run.mode]
        run = _enter(run, stage, checked="", audited="", approved="", reworks=0)
    return replace(unseat(run), status="queued", reason="", setbacks=0, replan=False, archived=False)


def with_outcome(run: TeamRun, outcome: Outcome, keep: bool = True) -> TeamRun:
    others = [each for each in run.outcomes if (each.kind, each.about) != (outcome.kind, outcome.about)]
    run = replace(run, outcomes=[*others, *[outcome] * keep])
    if outcome.kind == "task" and outcome.state == "confirmed":
        return replace(run, task=outcome.ref, task_url=outcome.url)
    return run


def doubt(run: TeamRun, outcome: Outcome, reason: str) -> TeamRun:
    """Nobody can tell whether a write arrived. Only a person's resume may send it again."""
    run = with_outcome(run, replace(outcome, state="doubted"))
    return run if run.status in ENDED else pause(run, reason)
