"""What runs have learned about a project. Only a run that passed every gate can make a lesson count."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Literal

from dad.core.team.run import TeamRun

MOST_IN_A_PROMPT = 30


@dataclass(frozen=True, kw_only=True)
class Lesson:
    id: str
    repo: str
    text: str
    evidence: str
    scope: str  # project, area:NAME or path:PREFIX
    state: Literal["proposed", "active", "retired"] = "proposed"
    run: str  # Where it came from.
    task: str
    phase: str
    role: str
    commit: str
    at: float


def learn(known: Iterable[Lesson], run: TeamRun, repo: str, now: float) -> Iterator[Lesson]:
    """The lessons that change through a run's closing hand-off."""
    entry = next((entry for entry in reversed(run.ledger) if "lessons" in entry.output), None)
    if entry is None:
        return
    by_id = {lesson.id: lesson for lesson in known if lesson.repo == repo}
    proven = run.mode == "team" and run.status == "done"
    retired = by_id.keys() & entry.output["retire"] if proven else set()
    yield from (replace(by_id[id], state="retired") for id in sorted(retired))
    for proposal in entry.output["lessons"]:
        words = " ".join(proposal["text"].casefold().split()).rstrip(".")
        id = "l-" + sha256(repr((repo, proposal["scope"], words)).encode()).hexdigest()[:8]
        if id not in retired and (id not in by_id or (proven and by_id[id].state == "proposed")):
            yield Lesson(
                id=id, repo=repo, **proposal, state="active" if proven else "proposed", run=run.id, task=run.task,
                phase=entry.phase, role=entry.role, commit=entry.after, at=now,
            )  # fmt: skip


def in_scope(known: Iterable[Lesson], run: TeamRun, changed: Sequence[str]) -> list[Lesson]:
    """The newest first. While the areas or the files are not known yet, any of them may apply."""

    def applies(lesson: Lesson) -> bool:
        kind, _, value = lesson.scope.partition(":")
        if kind == "area":
            return value in run.areas or run.stage in ("intake", "solo", "inspect")
        return kind == "project" or not changed or any(path.startswith(value) for path in changed)

    active = [lesson for lesson in known if lesson.state == "active" and applies(lesson)]
    return sorted(active, key=lambda lesson: -lesson.at)[:MOST_IN_A_PROMPT]
