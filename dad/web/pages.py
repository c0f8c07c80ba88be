"""The pages, by the first word of their path, and what each asks the daemon for beyond the live tables."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Set
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING, get_args

from dad.core.usage import Grouping
from dad.web import diff, timeline, voice
from dad.web.mirror import Record

if TYPE_CHECKING:
    from dad.web.tab import Tab

JOURNAL_ENTRIES = 1000  # Of each agent.
USAGE_SPANS = ("7", "30", "90")  # Days.


@dataclass(frozen=True)
class Page:
    template: str
    title: str
    section: str = ""  # The page that the navigation marks.
    load: Callable[["Tab"], Awaitable[Record]] | None = None
    watches: Set[str] = frozenset()  # A change to one of these tables loads it again.
    shared: bool = False  # A guest may open it.


async def _run(tab: "Tab") -> Record:
    run = tab.fleet.find("runs", tab.subject)
    agents = tab.fleet.members(run)
    tasks, *journals = await asyncio.gather(
        tab.call("task.list", run=run["id"]),
        *(tab.call("journal.read", agent=agent["id"], limit=JOURNAL_ENTRIES) for agent in agents),
    )
    return {"tasks": tasks, "timeline": timeline.build(run, agents, journals, time.time())}


async def _schedules(tab: "Tab") -> Record:
    listing, history = await asyncio.gather(tab.call("schedule.list"), tab.call("schedule.history"))
    return {**listing, "history": history[::-1]}


async def _worktrees(tab: "Tab") -> Record:
    return {"units": (await tab.call("unit.list", all=True))[::-1]}


async def _worktree(tab: "Tab") -> Record:
    found = await tab.call("unit.diff", unit=tab.subject)
    return {**found, "files": diff.files(found["patch"])}


async def _teams(tab: "Tab") -> Record:
    return {"teams": (await tab.call("team.list", archived=tab.subject == "all"))[::-1]}


async def _team(tab: "Tab") -> Record:
    return {"team": await tab.call("team.get", run=tab.subject)}


async def _usage(tab: "Tab") -> Record:
    span = int(tab.subject) if tab.subject in USAGE_SPANS else 30
    days = [date.today() - timedelta(back) for back in reversed(range(span))]
    since = time.mktime(days[0].timetuple())
    totals = {by: await tab.call("usage.read", since=since, by=by) for by in get_args(Grouping)}
    daily = {total["name"]: total for total in totals.pop("day")}
    return {"days": [(day, daily.get(str(day), {})) for day in days], "totals": totals, "spans": USAGE_SPANS}


async def _settings(tab: "Tab") -> Record:
    from dad.web.voice.actions import describe_settings

    return await asyncio.to_thread(describe_settings)


# A key that ends in a slash is followed by an id.
PAGES = {
    "": Page("dashboard", "Dashboard", shared=True),
    "inbox": Page("inbox", "Needs you", "inbox"),
    "agent/": Page("agent", "Agent", shared=True),
    "run/": Page("run", "Run", load=_run, watches={"agents", "tasks", "runs"}, shared=True),
    "teams": Page("teams", "Team runs", "teams", _teams, {"team-runs"}),
    "teams/": Page("teams", "Team runs", "teams", _teams, {"team-runs"}),
    "team/": Page("team", "Team run", "teams", _team, {"team-runs"}),
    "worktrees": Page("worktrees", "Worktrees", "worktrees", _worktrees, {"units"}),
    "worktree/": Page("worktree", "Worktree", "worktrees", _worktree, {"units"}),
    "schedules": Page("schedules", "Schedules", "schedules", _schedules, {"fires", "attention"}),
    "usage": Page("usage", "Usage", "usage", _usage, {"agents"}),
    "usage/": Page("usage", "Usage", "usage", _usage, {"agents"}),
    "settings": Page("settings", "Settings", "settings", _settings if voice.INSTALLED else None),
}
MISSING = Page("problem", "Not found")
