"""The list of remotes, for faces that have no command line."""

import asyncio
import importlib
import logging

from dad.api.fleet import AddHost, ListHosts, RemoveHost, StartHost
from dad.config import remotes
from dad.core.fleet import Host
from dad.daemon import fleet
from dad.daemon.deck import Deck
from dad.daemon.registry import serves

log = logging.getLogger(__name__)


@serves(ListHosts)
async def list_hosts(deck: Deck, call: ListHosts) -> list[Host]:
    await fleet.refresh(deck)
    return [member.link.host for member in fleet.members.values()]


@serves(AddHost)
async def add_host(deck: Deck, call: AddHost) -> Host:
    draft = remotes.draft(name=call.name, host=call.target, port=call.port, added_at=remotes.now())
    await asyncio.to_thread(importlib.import_module, "dad.remote.install")
    from dad.remote import install, login

    async with login.Login(draft).open() as connection:
        added = await install.provide(connection, draft, lambda step: log.info("%s: %s", call.name, step))
    await asyncio.to_thread(remotes.add, added)
    return (await fleet.link_to(deck, call.name)).host


@serves(RemoveHost)
async def remove_host(deck: Deck, call: RemoveHost) -> None:
    await asyncio.to_thread(remotes.remove, call.name)
    await fleet.refresh(deck)


@serves(StartHost)
async def start_host(deck: Deck, call: StartHost) -> Host:
    link = await fleet.link_to(deck, call.name)
    await link.call("daemon.ping", {}, start=True)
    return link.host
