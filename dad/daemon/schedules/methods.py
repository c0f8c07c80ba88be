"""What clients can ask about schedules."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from dad.api import schedules as api
from dad.config import schedules
from dad.config.schedules import Schedule
from dad.core.schedules import Fire, Timetable
from dad.daemon import watching
from dad.daemon.deck import Deck
from dad.daemon.registry import serves
from dad.daemon.schedules import firing, timetables
from dad.daemon.schedules.tables import FIRES, TIMETABLES
from dad.errors import DadError
from dad.local import rival

RECENT_RUNS = 5
ANSWER_SECONDS = 10  # A run that takes longer to start, as one that clones may, is not waited for.


def _row(deck: Deck, timetable: Timetable) -> api.Row:
    agent = firing.living_agent(deck, timetable.agent)
    row = api.Row(
        timetable.id,
        "live" if agent else "idle",
        timetable.when,
        timetable.next_at,
        agent.id if agent else "",
    )
    if not timetable.entry["enabled"]:
        return replace(row, status="disabled")
    return replace(row, status="failed") if timetable.failure else row


async def _schedule(deck: Deck, name: str) -> Schedule:
    await timetables.file_was_read.wait()
    if name not in deck[TIMETABLES]:
        raise schedules.unknown(name, deck[TIMETABLES])
    return Schedule.model_validate(deck[TIMETABLES][name].entry)


@serves(api.ListSchedules)
async def list_schedules(deck: Deck, call: api.ListSchedules) -> api.Listing:
    await timetables.file_was_read.wait()
    rows = [_row(deck, timetable) for timetable in deck[TIMETABLES].values()]
    return api.Listing(rows, watching.faults(deck, schedules.path()))


@serves(api.GetSchedule)
async def get(deck: Deck, call: api.GetSchedule) -> api.Details:
    schedule = await _schedule(deck, call.name)
    opens = await asyncio.to_thread(schedule.opens)
    recent = deck.history(FIRES, call.name, RECENT_RUNS)
    return api.Details(schedule.model_dump(), schedule.directory, opens, recent)


@serves(api.AddSchedule)
async def add_schedule(deck: Deck, call: api.AddSchedule) -> None:
    from dad.local.schedules import add

    await asyncio.to_thread(add, call.fields)
    await timetables.reload(deck)


@serves(api.UpdateSchedule)
async def update_schedule(deck: Deck, call: api.UpdateSchedule) -> None:
    from dad.local.schedules import update

    await asyncio.to_thread(update, call.name, call.changes)
    await timetables.reload(deck)


@serves(api.RemoveSchedule)
async def remove_schedule(deck: Deck, call: api.RemoveSchedule) -> None:
    from dad.local.schedules import remove

    await asyncio.to_thread(remove, call.name)
    await timetables.reload(deck)


@serves(api.ReloadSchedules)
async def reload(deck: Deck, call: api.ReloadSchedules) -> api.Reloaded:
    warnings = await timetables.reload(deck)
    registered = [name for name, timetable in deck[TIMETABLES].items() if timetable.entry["enabled"]]
    return api.Reloaded(registered, warnings + [rival.NOTICE] * rival.is_running())


@serves(api.RunSchedule)
async def run(deck: Deck, call: api.RunSchedule) -> Fire:
    await timetables.reload(deck)  # The file may have been saved a moment ago.
    schedule = await _schedule(deck, call.name)
    if not schedule.enabled:
        raise DadError(f'no schedule named "{call.name}" is enabled; enable it first', "not_found")
    with deck.change() as tx:
        fire = tx.answer(firing.begin(tx, schedule, "run-now", tx.now))
    with suppress(DadError):
        await deck.until(lambda: (deck.find(FIRES, fire.id) or fire).state != "starting", ANSWER_SECONDS)
    if (fire := deck.find(FIRES, fire.id) or fire).state == "failed":
        raise DadError(fire.reason)
    return fire


@serves(api.ScheduleHistory)
async def history(deck: Deck, call: api.ScheduleHistory) -> list[Fire]:
    fires = deck.history(FIRES, call.name, call.limit)
    if call.name and not fires:
        await _schedule(deck, call.name)
    return fires
