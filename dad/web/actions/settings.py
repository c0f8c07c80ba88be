"""Hosts and share links."""

import asyncio
from typing import Annotated, Literal

from pydantic import Field

from dad.local import startup
from dad.web.actions.table import Kind, action, confirm
from dad.web.render import link, short_path
from dad.web.tab import Tab

LONGEST_SHARE_HOURS = 30 * 24


@action(Kind.ACT)
async def reconnect(tab: Tab, host: str = "") -> None:
    """Connect to a host now, and start its daemon if none runs. An empty host is this machine."""
    if host:
        await tab.call("host.start", name=host)
    else:
        await asyncio.to_thread(startup.ensure_daemon)


@action(Kind.DECIDE)
async def add_host(tab: Tab, name: str, target: str, port: int | Literal[""] = "") -> None:
    """Install dad on a machine that ssh can reach, and watch it."""
    await tab.call("host.add", name=name, target=target, port=port or None)
    tab.toast(f"{name} has been added.")


@action(Kind.ACT)
async def ask_remove_host(tab: Tab, host: str) -> None:
    """Ask whether to forget a host."""
    confirm(tab, f"Forget {host}?", "Forget host", remove_host, ["Its agents keep running."], host=host)


@action(Kind.DECIDE)
async def remove_host(tab: Tab, host: str) -> None:
    """Forget a host."""
    await tab.call("host.remove", name=host)
    tab.dialog = None


@action(Kind.ACT)
async def ask_share(tab: Tab, target: str) -> None:
    """Offer a view-only link to a run, or to the project of a run or an agent."""
    subject = tab.fleet["runs"].get(target) or tab.fleet.find("agents", target)
    run = tab.fleet["runs"].get(subject.get("run", target))
    tab.open("share", run=run, host=subject["host"], dir=tab.fleet.project(subject))


@action(Kind.DECIDE)
async def share(
    tab: Tab,
    scope: Literal["run", "project"],
    hours: Annotated[float, Field(gt=0, le=LONGEST_SHARE_HOURS)],
    run: str = "",
    host: str = "",
    dir: str = "",
) -> None:
    """Make a view-only link."""
    keys, seconds = tab.site.keys, hours * 3600
    if scope == "run":
        key, path = keys.share(tab.fleet.find("runs", run)["name"], seconds, run=run), link("run", run)
    else:
        key, path = keys.share(short_path(dir), seconds, host=host, dir=dir), "/"
    tab.open("shared", url=f"{tab.site.address.origin}{path}?key={key}")


@action(Kind.ACT)
async def revoke(tab: Tab, share: str) -> None:
    """End a view-only link, and close the pages that it has open."""
    tab.site.spawn(tab.site.sockets.shut_out(share))
    tab.site.keys.revoke(share)
