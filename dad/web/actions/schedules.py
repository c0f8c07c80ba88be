"""Schedules."""

from dad.web.actions.table import Kind, action, confirm
from dad.web.tab import Tab


@action(Kind.ACT)
async def edit_schedule(tab: Tab, name: str = "") -> None:
    """Open a schedule's form; with no name, an empty one."""
    fields = (await tab.call("schedule.get", name=name))["fields"] if name else {}
    tab.open("schedule", name=name, fields=fields)


@action(Kind.ACT)
async def save_schedule(
    tab: Tab, name: str, cron: str, working_dir: str, command: str, prompt: str, new: bool = False
) -> None:
    """Add a schedule, or change one."""
    fields = {"cron": cron, "working_dir": working_dir, "command": command, "prompt": prompt}
    if new:
        await tab.call("schedule.add", fields={"name": name} | fields)
    else:
        await tab.call("schedule.update", name=name, changes=fields)
    tab.dialog = None


@action(Kind.ACT)
async def enable_schedule(tab: Tab, name: str, enabled: bool) -> None:
    """Pause a schedule, or let it run again."""
    await tab.call("schedule.update", name=name, changes={"enabled": enabled})


@action(Kind.ACT)
async def run_schedule(tab: Tab, name: str) -> None:
    """Run a schedule now."""
    fire = await tab.call("schedule.run", name=name)
    started = fire["state"] not in ("skipped", "failed")
    tab.toast(f"{name} has started." if started else f"{name} {fire['state']}: {fire['reason']}")


@action(Kind.ACT)
async def ask_remove_schedule(tab: Tab, name: str) -> None:
    """Ask whether to delete a schedule."""
    lines = ["It is taken out of schedules.toml. Agents that it started keep running."]
    confirm(tab, f"Delete {name}?", "Delete schedule", remove_schedule, lines, name=name)


@action(Kind.DECIDE)
async def remove_schedule(tab: Tab, name: str) -> None:
    """Delete a schedule."""
    await tab.call("schedule.remove", name=name)
    tab.dialog = None
