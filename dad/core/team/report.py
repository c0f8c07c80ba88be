"""The closing summary of a run."""

from collections.abc import Iterator

from dad.core.team.briefs import bullets, sections
from dad.core.team.run import TeamRun, gates, latest
from dad.core.team.standing import receipts


def closing(run: TeamRun) -> str:
    """The body of the pull request and of the reply on the task, in Markdown."""
    if run.mode == "security":
        return sections(dict(_surfaces(run)))
    summary = latest(run, "summary", "solo")
    links = [f"Task: {run.task_url}"] * bool(run.task_url) + receipts(run, "push", "pull_request")
    links += [f"Screenshot: {each.url}" for each in run.outcomes if each.kind == "screenshot" and each.url]
    parts = {
        "Done": bullets(summary["done"]),
        "Omitted": bullets([*summary["omitted"], *run.open_items.values()]) or "Nothing.",
        "Manual steps": bullets(summary["manual_steps"]) or "None.",
        "Verification": bullets(_verification(run)),
        "Links": bullets([*links, f"Run: {run.name}, on branch {run.branch}"]),
    }
    return f"{summary['summary']}\n\n{sections(parts)}"


def _verification(run: TeamRun) -> Iterator[str]:
    if not all(gates(run).values()):
        yield f"None: {run.solo} worked alone."
        return
    verdicts = (entry for entry in run.ledger if entry.after == run.head and "verdict" in entry.output)
    yield f"At {run.head[:12]}: {latest(run, 'checks')['summary']}."
    yield f"Approved by: {', '.join({entry.role: None for entry in verdicts})}."


def _surfaces(run: TeamRun) -> Iterator[tuple[str, str]]:
    for entry in run.ledger:
        yield (
            entry.role,
            f"{entry.output['summary']}\n\n{bullets(entry.output['findings']) or 'No findings.'}",
        )


def screenshots(run: TeamRun) -> list[str]:
    """The names of those that show the commit that the run is on."""
    entries = (entry for entry in run.ledger if entry.after == run.head)
    return list({name: None for entry in entries for name in entry.output.get("screenshots", ())})
