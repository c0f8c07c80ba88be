"""How a run stands, in a few words for its card and its listings."""

from dad.core.team.run import TeamRun, gates

DOING = {"open": "reading the task", "checks": "running checks", "publish": "publishing"}
OUTCOMES = {"task": "Task", "push": "Pushed", "pull_request": "Pull request", "reply": "Reply"}


def progress(run: TeamRun) -> str:
    if run.status != "running":
        return f"{run.phase} · {run.status}"
    waiting = [seat.role for seat in run.seats if not seat.output]
    return " · ".join(filter(None, [run.phase, DOING.get(run.stage) or ", ".join(waiting)]))


def gate_marks(run: TeamRun) -> str:
    if run.mode != "team":
        return ""
    return "  ".join(f"{'✓' if is_open else '○'} {name}" for name, is_open in gates(run).items())


def receipts(run: TeamRun, *kinds: str) -> list[str]:
    """The newest confirmed outcome of each of these kinds, or of every kind."""
    confirmed = {each.kind: each for each in run.outcomes if each.state == "confirmed"}
    return [
        f"{OUTCOMES[kind]}: {each.url or each.ref}"
        for kind, each in confirmed.items()
        if kind in (kinds or OUTCOMES)
    ]


def badges(run: TeamRun) -> dict[str, str]:
    """The lines on its card. An empty one is not shown."""
    return {
        "phase": progress(run),
        "gates": gate_marks(run),
        "outcome": (receipts(run, "pull_request") or receipts(run) or [""])[-1],
        "quarantine": "⚠ quarantined" if run.quarantine else "",
    }


def quarantine(run: TeamRun) -> str:
    pids = ", ".join(map(str, run.quarantine))
    return f"{run.name} is quarantined until these processes of its agents have ended: {pids}"
