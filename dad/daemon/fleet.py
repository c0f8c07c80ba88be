"""One deck across many machines: each remote's records are shown here, and requests about them go there."""

import asyncio
import importlib
import time
from collections.abc import Awaitable, Container, Coroutine, Iterable
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from dad.api.agents import Wait
from dad.client import Change
from dad.config import remotes
from dad.core import fleet
from dad.core.records import Attention, revive
from dad.daemon import notify, registry, watching
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction, current_request
from dad.daemon.tables import AGENTS, ATTENTION
from dad.errors import DadError

if TYPE_CHECKING:
    from dad.remote.link import Link

EVERYWHERE = "*"
LISTINGS = ("agent.list", "run.list")
# These start a host's daemon, which restores its saved deck. Looking at a host does not.
STARTERS = ("agent.new", "run.start", "mode.", "dir.list", "unit.dispatch", "unit.new", "unit.targets")
ANSWERED_HERE = ("subscribe", "remote.terminal", "daemon.restart")
FIRST_LOOK_SECONDS = 5
ANSWER_SECONDS = 3
STARTED_AT = time.time()


@dataclass(frozen=True)
class Member:
    link: "Link"
    task: asyncio.Task[None]


members: dict[str, Member] = {}


@watching.files
def _registry_file(deck: Deck) -> Iterable[tuple[str, watching.Reader]]:
    yield remotes.path(), _read


async def _read(deck: Deck) -> list[str]:
    await refresh(deck)
    return await asyncio.to_thread(remotes.warnings)


async def refresh(deck: Deck) -> None:
    """Bring the links into line with remotes.toml."""
    wanted = await asyncio.to_thread(remotes.load)
    if wanted:  # asyncssh takes 200 ms and 20 MB, which a deck with no remotes is spared.
        await asyncio.to_thread(importlib.import_module, "dad.remote.link")
    for name, member in list(members.items()):
        if name not in wanted or wanted[name].route != member.link.remote.route:
            _leave(deck, name)
        elif wanted[name] != member.link.remote:
            member.link.remote = wanted[name]
            member.link.hurry()  # After an upgrade or a good `connect`, whatever was wrong may be mended.
    for name in wanted:
        if name not in members:
            _join(deck, wanted[name])


def _join(deck: Deck, remote: remotes.Remote) -> None:
    from dad.remote.link import Link

    link = Link(
        remote, lambda host: deck.mirror("hosts", host.id, asdict(host)), partial(_mirror, deck, remote.name)
    )
    members[remote.name] = Member(link, deck.spawn(link.run()))


def _leave(deck: Deck, name: str) -> None:
    members.pop(name).task.cancel()
    _mirror(deck, name, [], whole=True)
    deck.mirror("hosts", name, None)


def _mirror(deck: Deck, host: str, changes: list[Change], whole: bool) -> None:
    # A host may have remotes of its own. Those are not passed on, or two decks could mirror each other for ever.
    news = {
        (table, f"{host}:{id}"): record and fleet.record_from(host, record)
        for table, id, record in changes
        if not (record and record.get("host"))
    }
    if whole:
        old = [
            (table, id)
            for table in fleet.TABLES
            for id, each in deck.mirrored[table].items()
            if each["host"] == host
        ]
        news |= {key: None for key in old if key not in news}
    for (table, id), record in news.items():
        if (before := deck.mirrored[table].get(id)) != record:
            deck.mirror(table, id, record)
            if table == ATTENTION.name and deck.settings.notify.command:
                _notify(deck, *(revive(Attention, item) if item else None for item in (before, record)))


def _notify(deck: Deck, old: Attention | None, new: Attention | None) -> None:
    if not new or new.since > STARTED_AT:  # An earlier daemon has told of the older ones.
        with deck.change() as tx:
            notify.follow(tx, old, new)


@registry.on_time_jump
def _after_sleep(tx: Transaction, seconds: float) -> None:
    for member in members.values():
        member.link.hurry()


async def link_to(deck: Deck, name: str) -> "Link":
    if name not in members:  # A request can come sooner after `remote add` than the watcher's news.
        await refresh(deck)
    if name not in members:
        raise remotes.unknown(name, list(members))
    return members[name].link


@registry.forwards
def _forward(deck: Deck, method: str, params: dict[str, Any]) -> Awaitable[Any] | None:
    if method in ANSWERED_HERE:
        return None
    if host := params.pop("host", ""):  # An empty one means here, where no method takes it.
        return _everywhere(deck, method) if host == EVERYWHERE else _ask(deck, str(host), method, params)
    hosts = {host_of(deck, name) for name in fleet.names_in(method, params)}
    if not any(hosts):
        return None
    if len(hosts) > 1 and method == Wait.method:
        return _wait(deck, params)
    return _ask(deck, _only(hosts - {""}), method, params)


def host_of(deck: Deck, name: str) -> str:
    """The host in HOST:NAME, unless something here goes by that whole name."""
    if ":" not in name or name in deck[ATTENTION] or any(name == each.name for each in deck[AGENTS].values()):
        return ""
    return fleet.host_of(name, members) or fleet.host_of(name, _registered())


def _registered() -> Container[str]:
    try:
        return remotes.load()
    except DadError:  # The inbox already says so.
        return ()


def _only(hosts: set[str]) -> str:
    if len(hosts) > 1:
        raise DadError(f"one request cannot be about both {' and '.join(sorted(hosts))}", "invalid")
    return hosts.pop()


async def _ask(deck: Deck, host: str, method: str, params: dict[str, Any]) -> Any:
    link, theirs = await link_to(deck, host), fleet.params_for(host, method, params)
    # A wait outlasts a dropped link, so its time-out is kept here too.
    waits = method in registry.METHODS and registry.METHODS[method][0].blocks
    timeout = params.get("timeout") if waits else None
    try:
        async with asyncio.timeout(timeout + ANSWER_SECONDS if isinstance(timeout, int | float) else None):
            answer = await link.call(
                method, theirs, current_request.get(), method.startswith(STARTERS), waits
            )
    except TimeoutError:
        raise DadError(f"timed out after {timeout:g} s; {host} is {link.host.state}", "timeout") from None
    except DadError as failure:
        if failure.code == "host_stopped" and method in LISTINGS:
            return []
        raise
    return fleet.answer_from(host, method, answer)


async def _everywhere(deck: Deck, method: str) -> list[Any]:
    """From what is mirrored, so that no host is waited for, except briefly by a daemon that has just started."""
    if method not in LISTINGS:
        raise DadError(f"{method} works on one host at a time", "invalid")
    await refresh(deck)
    links = [member.link for member in members.values()]
    await asyncio.gather(*(link.first_look(FIRST_LOOK_SECONDS) for link in links))
    mirrored = deck.mirrored[method.replace(".list", "s")].values()
    return [*await _here(deck, method, {}), *sorted(mirrored, key=lambda record: record["host"])]


async def _here(deck: Deck, method: str, params: dict[str, Any]) -> Any:
    declared, handler = registry.METHODS[method]
    return await handler(deck, declared.model_validate(params))


async def _wait(deck: Deck, params: dict[str, Any]) -> list[Any]:
    """Agents on several machines: each machine waits for its own."""
    by_host: dict[str, list[str]] = {}
    for name in fleet.names_in(Wait.method, params):
        by_host.setdefault(host_of(deck, name), []).append(name)

    def wait_on(host: str) -> Coroutine[Any, Any, Any]:
        share = params | {"agents": by_host[host]}
        return _ask(deck, host, Wait.method, share) if host else _here(deck, Wait.method, share)

    waits = [asyncio.create_task(wait_on(host)) for host in by_host]
    try:
        if params.get("any"):
            return list(await next(asyncio.as_completed(waits)))
        return [agent for arrived in await asyncio.gather(*waits) for agent in arrived]
    finally:
        for wait in waits:
            wait.cancel()
