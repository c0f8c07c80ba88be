"""Team runs."""

import os

from dad.web.actions.table import Kind, action, confirm
from dad.web.actions.view import go
from dad.web.render import link
from dad.web.tab import Tab


@action(Kind.ACT)
async def new_team_run(tab: Tab) -> None:
    """Open the form for a team run."""
    tab.open("team")


@action(Kind.ACT)
async def start_team_run(tab: Tab, dir: str, task: str = "", description: str = "") -> None:
    """Queue a team run for a tracker's task or a description, and show it."""
    first, *_ = await tab.call(
        "team.start",
        dir=os.path.expanduser(dir),
        task=task,
        description=description or None,
        env=dict(os.environ),
    )
    await go(tab, link("team", first["id"]))


@action(Kind.DECIDE)
async def pause_team_run(tab: Tab, run: str, correction: str = "") -> None:
    """Stop a run's agents and keep its checkpoint, with a correction if one is given."""
    await tab.call("team.pause", run=run, correction=correction or None)


@action(Kind.ACT)
async def resume_team_run(tab: Tab, run: str, correction: str = "") -> None:
    """Let a run carry on. After a correction it plans anew."""
    await tab.call("team.resume", run=run, correction=correction or None, env=dict(os.environ))


@action(Kind.ACT)
async def ask_cancel_team_run(tab: Tab, run: str) -> None:
    """Ask whether to cancel a run."""
    lines = ["Its agents stop. Its branch stays, and so does a worktree with unsaved work."]
    confirm(tab, "Cancel this run?", "Cancel run", cancel_team_run, lines, run=run)


@action(Kind.DECIDE)
async def cancel_team_run(tab: Tab, run: str) -> None:
    """Cancel a run."""
    await tab.call("team.cancel", run=run)
    tab.dialog = None


@action(Kind.DECIDE)
async def archive_team_run(tab: Tab, run: str) -> None:
    """Close a run that has ended, and leave it out of the list."""
    await tab.call("team.archive", run=run)
    await go(tab, "/teams")
