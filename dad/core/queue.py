"""Which queued units start now, and why the others wait."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from dad.core.units import HOLDS_A_SLOT, STOPPED, SUCCEEDED, Unit, some

LONGEST_QUEUE = 1000


def advance(
    units: Iterable[Unit], find: Callable[[str], Unit | None], cap: Callable[[str], int]
) -> Iterator[Unit]:
    """Each queued unit as it should be now, oldest first. One that waits does not block those behind it.

    `find` also knows units that have ended, and `cap` gives a pool's size.
    """
    units = list(units)
    taken = Counter(unit.pool for unit in units if unit.state in HOLDS_A_SLOT)
    occupied = {unit.path: unit for unit in units if unit.state in {"paused", *HOLDS_A_SLOT}}
    decided: dict[str, Unit] = {}
    for unit in units:
        if unit.state != "queued":
            continue
        needed = [decided.get(id) or find(id) or _forgotten(id) for id in unit.after]
        if blocker := next((other for other in needed if other.state in STOPPED or other.held), None):
            unit = replace(unit, held=True, reason=f"held because {blocker.name} {_fate(blocker)}")
        elif unfinished := [other.name for other in needed if other.state not in SUCCEEDED]:
            unit = replace(unit, held=False, reason=f"waits for {some(unfinished)}")
        elif unit.in_place and (occupant := occupied.get(unit.path)):
            unit = replace(unit, held=False, reason=f"waits for {occupant.name} to leave the checkout")
        elif unit.pool and taken[unit.pool] >= cap(unit.pool):
            unit = replace(unit, held=False, reason=f"waits for a free slot (the cap is {cap(unit.pool)})")
        else:
            taken[unit.pool] += 1
            unit = occupied[unit.path] = started(unit)
        decided[unit.id] = unit
        yield unit


def started(unit: Unit) -> Unit:
    return replace(unit, state="preparing", held=False, reason="")


def _fate(unit: Unit) -> str:
    return "is held" if unit.held else "was cancelled" if unit.state == "cancelled" else "failed"


def _forgotten(id: str) -> Unit:
    return Unit(id=id, name=id, project="", state="cancelled")
