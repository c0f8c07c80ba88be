"""Changing `schedules.toml`, for the command line and the manager alike."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError
from tomlkit import TOMLDocument

from dad.config import cron, entries, schedules, toml
from dad.config.schedules import KEY, Schedule
from dad.errors import DadError


def add(fields: Mapping[str, Any]) -> Schedule:
    schedule = check(fields)
    with _editing() as document:
        if schedule.name in _names(document):
            raise DadError(
                f'a schedule named "{schedule.name}" already exists; update it, or use another name'
            )
        entries.append(document, KEY, schedule.model_dump(exclude_defaults=True))
    return schedule


def update(name: str, changes: Mapping[str, Any]) -> None:
    """Change only these fields. An empty text removes its key."""
    with _editing() as document:
        index = _find(document, name)
        entry = document.get(KEY, [])[index]
        before = entry.unwrap()
        if changes != {"enabled": False}:  # Even a broken entry can be paused.
            check(before | dict(changes), before)
        for key, value in changes.items():
            entries.put(entry, key, None if value == "" else value)


def remove(name: str) -> None:
    with _editing() as document:
        entries.remove(document, KEY, _find(document, name))


def check(fields: Mapping[str, Any], before: Mapping[str, Any] | None = None) -> Schedule:
    """What a person has typed. It is held to more than a file is."""
    new_cron = "cron" in fields and fields["cron"] != (before or {}).get("cron")
    if new_cron:
        cron.refuse_numeric_weekdays(fields["cron"])
    try:
        schedule = Schedule.model_validate(fields)
    except ValidationError as failure:
        raise DadError(toml.explain(failure.errors()[0])) from None
    if new_cron and schedule.after(time.time()) is None:
        raise DadError(
            f"invalid cron expression: it can never fire, as its last time is past: {schedule.words}"
        )
    return schedule


def describe(schedule: Schedule, now: float) -> dict[str, Any]:
    """An entry, with what it means now."""
    next_at = schedule.after(now)
    return schedule.model_dump() | {
        "directory": schedule.directory,
        "when": schedule.words,
        "opens": schedule.opens(),
        "next_at": next_at,
        "next": schedule.clock(next_at) if next_at else "never",
    }


@contextmanager
def _editing() -> Iterator[TOMLDocument]:
    with toml.edit(schedules.path(), mode=0o600) as document:  # A prompt may hold a secret.
        if not isinstance(document.get(KEY, []), list):
            raise DadError(f"{schedules.path()}: {schedules.NOT_A_LIST}")
        yield document


def _names(document: TOMLDocument) -> list[str]:
    return [str(entry.get("name")) if isinstance(entry, dict) else "" for entry in document.get(KEY, [])]


def _find(document: TOMLDocument, name: str) -> int:
    if name not in (names := _names(document)):
        raise schedules.unknown(name, names)
    return names.index(name)
