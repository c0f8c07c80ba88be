"""Checking and landing the work in a worktree."""

import os

from dad.web.actions.table import Kind, action, confirm
from dad.web.actions.view import go
from dad.web.tab import Tab


@action(Kind.ACT)
async def check(tab: Tab, unit: str) -> None:
    """Run the project's checks in a worktree."""
    await tab.call("unit.check", unit=unit, env=dict(os.environ))
    tab.toast("The checks passed.")


@action(Kind.ACT)
async def ask_land(tab: Tab, unit: str, pr: bool = False) -> None:
    """Ask whether to merge a worktree's branch, or to open a pull request for it."""
    found = tab.fleet.find("units", unit)
    branch = found["branch"]
    outcome = f"pushes {branch} and opens a pull request" if pr else f"merges {branch} into {found['base']}"
    lines = [f"If the checks pass on the merged result, this {outcome}."]
    confirm(
        tab, f"Land {found['name']}?", "Open pull request" if pr else "Merge", land, lines, unit=unit, pr=pr
    )


@action(Kind.DECIDE)
async def land(tab: Tab, unit: str, pr: bool = False) -> None:
    """Merge a worktree's branch, or open a pull request for it."""
    landing = await tab.call("unit.land", unit=unit, pr=pr, env=dict(os.environ))
    tab.toast(landing["summary"])
    if tab.subject == unit:
        await go(tab, "/worktrees")


@action(Kind.ACT)
async def start_unit(tab: Tab, unit: str) -> None:
    """Start queued work now, or queue failed work again."""
    await tab.call("unit.start", unit=unit, env=dict(os.environ))


@action(Kind.ACT)
async def ask_cancel_unit(tab: Tab, unit: str) -> None:
    """Ask whether to stop the work in a worktree."""
    lines = ["Its agents stop. A worktree with unsaved work is kept."]
    confirm(tab, f"Stop {tab.fleet.find('units', unit)['name']}?", "Stop work", cancel_unit, lines, unit=unit)


@action(Kind.DECIDE)
async def cancel_unit(tab: Tab, unit: str) -> None:
    """Stop the work in a worktree, or take it out of the queue."""
    await tab.call("unit.cancel", unit=unit)
    tab.dialog = None
