"""Keeping the stored timetables in step with the file, and firing each at its time.

A time is claimed, by moving `next_at` on, in the transaction that records its run. So it fires once, whenever the
daemon dies. Waiting costs nothing: each schedule is one timer.
"""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import replace

from dad.config import schedules
from dad.config.schedules import Schedule
from dad.core.schedules import GRACE_SECONDS, MISSED, Timetable
from dad.daemon import registry, watching
from dad.daemon.deck import Deck
from dad.daemon.schedules import firing
from dad.daemon.schedules.tables import TIMETABLES
from dad.daemon.state import Transaction

ZONE_SECONDS = 30
CORRECTION_SECONDS = 3 * 3600  # A clock that goes back by more was wrong, and is not waited for.
# Nothing fires before the file has been read: an entry may have gone while no daemon ran.
file_was_read = asyncio.Event()


async def reload(deck: Deck) -> list[str]:
    return await watching.apply(deck, schedules.path(), _read)


def _timetable(schedule: Schedule, now: float) -> Timetable:
    return Timetable(
        id=schedule.name,
        entry=schedule.model_dump(),
        when=schedule.words,
        timing=f"{schedule.enabled} {schedule.cron} {schedule.timezone or time.tzname}",
        next_at=schedule.after(now) if schedule.enabled else None,
    )


def _load() -> tuple[schedules.Loaded, list[Timetable]]:
    loaded = schedules.load()
    return loaded, [_timetable(schedule, time.time()) for schedule in loaded.schedules.values()]


async def _read(deck: Deck) -> list[str]:
    try:
        loaded, timetables = await asyncio.to_thread(_load)
        with deck.change() as tx:
            for name in tx[TIMETABLES].keys() - loaded.schedules.keys() - loaded.broken:
                tx.delete(TIMETABLES, name)
            for timetable in timetables:
                tx.put(TIMETABLES, _carried_over(tx[TIMETABLES].get(timetable.id), timetable))
        return loaded.warnings
    finally:
        if not file_was_read.is_set():
            file_was_read.set()
            deck.timers.review_all()


def _carried_over(old: Timetable | None, new: Timetable) -> Timetable:
    if old is None:
        return new
    next_at = old.next_at if old.timing == new.timing else new.next_at
    return replace(old, entry=new.entry, when=new.when, timing=new.timing, next_at=next_at)


@watching.files
def _files(deck: Deck) -> Iterable[tuple[str, watching.Reader]]:
    yield schedules.path(), _read


async def _follow_the_machines_zone(deck: Deck) -> None:
    """A watch on /etc would cost more: it hears of every program that starts."""
    while True:
        before = time.tzname
        await asyncio.sleep(ZONE_SECONDS)
        time.tzset()
        if time.tzname != before:
            await reload(deck)


@registry.on_start
def _start(deck: Deck) -> None:
    deck.spawn(_follow_the_machines_zone(deck))


def _come_due(tx: Transaction, timetable: Timetable) -> None:
    schedule, due_at = Schedule.model_validate(timetable.entry), timetable.next_at or 0
    tx.update(TIMETABLES, timetable.id, next_at=schedule.after(tx.now), fired_at=tx.now)
    recent = schedule.after(max(tx.now - GRACE_SECONDS, due_at - 1, timetable.fired_at))
    if recent and recent <= tx.now:
        if recent > due_at and not schedule.catch_up:
            firing.skip(tx, schedule.name, "cron", due_at, MISSED)
        firing.begin(tx, schedule, "cron", recent)
    elif schedule.catch_up:
        firing.begin(tx, schedule, "catch-up", due_at)
    else:
        firing.skip(tx, schedule.name, "cron", due_at, MISSED)


def _due(deck: Deck, timetable: Timetable) -> float | None:
    return timetable.next_at if file_was_read.is_set() else None


registry.deadlines(registry.Deadline(TIMETABLES, _due, _come_due))


@registry.on_time_jump
def _follow_a_corrected_clock(tx: Transaction, seconds: float) -> None:
    if seconds < -CORRECTION_SECONDS:
        for timetable in list(tx[TIMETABLES].values()):
            next_at = _timetable(Schedule.model_validate(timetable.entry), tx.now).next_at
            tx.update(TIMETABLES, timetable.id, next_at=next_at, fired_at=0)


@registry.keeps_alive
def _any_pending(deck: Deck) -> bool:
    return not file_was_read.is_set() or any(each.next_at for each in deck[TIMETABLES].values())
