"""The New agent form."""

import os
import posixpath

from dad.errors import DadError
from dad.web.actions.table import Kind, action
from dad.web.actions.view import open_agent
from dad.web.tab import Draft, Tab


def _on_host(draft: Draft) -> dict[str, str]:
    return {"host": draft.host} if draft.host else {}


@action(Kind.ACT)
async def new_agent(tab: Tab, host: str | None = None) -> None:
    """Open New agent, with what was last entered there. An empty host is this machine."""
    if host not in (None, tab.draft.host):
        tab.draft = Draft(host=host or "", prompt=tab.draft.prompt)
    tab.open("new_agent")
    tab.stale.set()
    if not tab.draft.dir:
        await browse(tab)


@action(Kind.ACT)
async def browse(tab: Tab, dir: str = "") -> None:
    """Choose the directory of a new agent, by default the path that was typed. It may be relative."""
    draft = tab.draft
    dir = dir or draft.path
    wanted = dir if dir.startswith("~") else posixpath.join(draft.dir, dir)
    listing = await tab.call("dir.list", dir=wanted, **_on_host(draft))
    modes = await tab.call("mode.list", dir=listing["dir"], **_on_host(draft))
    if draft.name in ("", posixpath.basename(draft.dir)):
        draft.name = posixpath.basename(listing["dir"])
    if not draft.dir:
        draft.command = draft.command or listing["command"]
    if draft.mode not in (mode["id"] for mode in modes):
        draft.mode = modes[0]["id"]
    draft.dir = draft.path = listing["dir"]
    draft.listing, draft.modes, draft.search = listing, modes, ""


@action(Kind.ACT)
async def fill(
    tab: Tab,
    *,
    path: str | None = None,
    mode: str | None = None,
    name: str | None = None,
    command: str | None = None,
    prompt: str | None = None,
    search: str | None = None,
    hidden: bool | None = None,
) -> None:
    """Fill in fields of New agent. `search` and `hidden` choose which directories it lists."""
    texts = {"path": path, "mode": mode, "name": name, "command": command, "prompt": prompt, "search": search}
    given = texts | {"hidden": hidden}
    vars(tab.draft).update({field: value for field, value in given.items() if value is not None})


@action(Kind.ACT)
async def discard_draft(tab: Tab) -> None:
    """Close New agent, and forget what was entered."""
    tab.draft, tab.dialog = Draft(), None


@action(Kind.ACT)
async def start_agent(tab: Tab) -> None:
    """Start what New agent describes, and show it."""
    draft = tab.draft
    if draft.path != draft.dir:
        await browse(tab)
    if not draft.dir:
        raise DadError("Choose a directory first.", "invalid")
    agent = await tab.call(
        "mode.start", mode=draft.mode, dir=draft.dir, name=draft.name, command=draft.command, prompt=draft.prompt,
        env=dict(os.environ), **_on_host(draft),
    )  # fmt: skip
    tab.draft = Draft(command=draft.command, host=draft.host)
    await open_agent(tab, agent["id"])
