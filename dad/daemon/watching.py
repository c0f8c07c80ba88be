"""Applying the files that people edit, as they save them. A broken one changes nothing, and is shown."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from dad import paths
from dad.config import keybindings, project, settings, toml, watch
from dad.core.records import Attention
from dad.core.runs import Run
from dad.daemon import registry
from dad.daemon.deck import Deck
from dad.daemon.state import VALUES, Transaction, Value
from dad.daemon.tables import ATTENTION, RUNS
from dad.errors import DadError
from dad.local.project import examine

log = logging.getLogger(__name__)
# Puts a file into effect and returns its warnings. It raises DadError if the file cannot be used at all.
Reader = Callable[[Deck], Awaitable[list[str]]]
POLL_SECONDS = 2  # Only when the system has no watches left to give.

files: registry.Hooks[Callable[[Deck], Iterable[tuple[str, Reader]]]] = registry.Hooks()
_look_again = asyncio.Event()
_reading = asyncio.Lock()
_projects: dict[str, project.Project] = {}  # The last good version of each watched project file.


async def apply(deck: Deck, path: str, reader: Reader) -> list[str]:
    async with _reading:
        try:
            found, title = await reader(deck), "has a problem"
        except DadError as failure:
            found, title = [str(failure)], "is broken; its last good version stays in use"
        with deck.change() as tx:
            _show(tx, path, f"{os.path.basename(path)} {title}", found)
    return found


async def project_in_use(directory: str) -> project.Project:
    """A running team's project file as it is now or, while it is broken, as it last was."""
    try:
        return await asyncio.to_thread(project.load, directory)
    except DadError:
        if last := _projects.get(os.path.join(directory, project.FILE_NAME)):
            return last
        raise


def faults(deck: Deck, path: str) -> list[str]:
    found: list[str] = deck.value(f"faults:{path}", [])
    return found


def _show(tx: Transaction, path: str, title: str, found: list[str]) -> None:
    """What has been dismissed stays away until the faults change."""
    if not found:
        tx.delete(VALUES, f"faults:{path}")
        tx.delete(ATTENTION, f"file:{path}")
    elif found != faults(tx.deck, path):
        tag = "[scheduler] " * (path == paths.config_file("schedules"))
        log.warning("%sconfig error: %s", tag, "; ".join(found))
        tx.put(VALUES, Value(f"faults:{path}", found))
        text = "\n".join(found[:10])
        item = Attention(id=f"file:{path}", kind="notice", title=title, text=text, ref=path, since=tx.now)
        tx.put(ATTENTION, item)


async def _follow(deck: Deck) -> None:
    stamps: dict[str, str] = {}
    while True:
        _look_again.clear()
        readers = dict(pair for source in files for pair in source(deck))
        _forget_others(deck, readers, stamps)
        try:
            async with watch.watching(readers, _look_again):
                await _read_changed(deck, readers, stamps)
        except OSError as error:
            log.debug("cannot watch for changes: %s", error)
            await _read_changed(deck, readers, stamps)
            await asyncio.sleep(POLL_SECONDS)


async def _read_changed(deck: Deck, readers: dict[str, Reader], stamps: dict[str, str]) -> None:
    for path, reader in readers.items():
        if stamps.get(path) != (stamp := watch.stamp(path)):
            stamps[path] = stamp
            await asyncio.wait([deck.spawn(apply(deck, path, reader))])  # One failure ends no watching.


def _forget_others(deck: Deck, readers: dict[str, Reader], stamps: dict[str, str]) -> None:
    shown = {key.removeprefix("faults:") for key in deck[VALUES] if key.startswith("faults:")}
    for path in (shown | stamps.keys()) - readers.keys():
        stamps.pop(path, None)
        with deck.change() as tx:
            _show(tx, path, "", [])
        _projects.pop(path, None)
        _publish(deck)


def _publish(deck: Deck) -> None:
    asked = any(each.features.experimental for each in _projects.values())
    entry_lock = deck.settings.entry_lock or settings.overrides().get("experimental", asked)
    shown = deck.settings.model_dump() | {"entry_lock": entry_lock}
    with deck.change() as tx:
        tx.put(VALUES, Value("settings", shown))


async def _read_settings(deck: Deck) -> list[str]:
    file = await asyncio.to_thread(settings.read)
    deck.use_settings(settings.load(file))
    _publish(deck)
    return list(map(str, file.unknown_keys(settings.Settings)))


async def _read_keybindings(deck: Deck) -> list[str]:
    keymap = await asyncio.to_thread(keybindings.load)
    with deck.change() as tx:
        tx.put(VALUES, Value("keybindings", watch.stamp(paths.config_file("keybindings"))))
    return keymap.problems


async def _read_project(path: str, deck: Deck) -> list[str]:
    if not os.path.exists(path):
        return []
    file = await asyncio.to_thread(toml.read, path)
    _projects[path] = project.resolve(file)
    _publish(deck)
    return [f"{path}:{each.line}: {each.message}" for each in examine(file) if each.severity == "error"]


@files
def _own_files(deck: Deck) -> Iterable[tuple[str, Reader]]:
    yield paths.config_file("config"), _read_settings
    yield paths.config_file("keybindings"), _read_keybindings
    projects = [os.path.join(run.dir, project.FILE_NAME) for run in deck[RUNS].values()]
    for path in filter(None, [*projects, paths.path_setting("FEATURES_CONFIG")]):
        yield path, partial(_read_project, path)


@RUNS.reacts
def _watch_its_project(tx: Transaction, old: Run | None, new: Run | None) -> None:
    if not (old and new):
        tx.after(_look_again.set)


@registry.on_start
def _start(deck: Deck) -> None:
    try:
        settings.load()
    except DadError:
        deck.use_settings(settings.Settings.model_validate(deck.value("settings", {})))  # The last good ones.
    _publish(deck)
    deck.spawn(_follow(deck))
