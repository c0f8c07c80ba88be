"""One browser tab: what it shows, and what is waiting to be sent to it."""

import asyncio
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import unquote

from dad.errors import DadError
from dad.web import pages
from dad.web.fleet import Fleet
from dad.web.keys import Share
from dad.web.mirror import Record
from dad.web.preferences import ALL_HOSTS, Preferences
from dad.web.render import Parts, templates
from dad.web.site import Site

if TYPE_CHECKING:
    from dad.web.voice.session import Voice


@dataclass
class Draft:
    """The New agent form. It outlives its dialog, until it is started or discarded."""

    MOST: ClassVar = 200  # Directories on show.

    host: str = ""
    dir: str = ""
    path: str = ""  # As typed; `dir` is the last one that was found.
    listing: Record = field(default_factory=dict)
    search: str = ""
    hidden: bool = False
    modes: list[Record] = field(default_factory=list)
    mode: str = ""
    name: str = ""
    command: str = ""
    prompt: str = ""

    @property
    def directories(self) -> list[str]:
        names = (name for name in self.listing.get("children", ()) if self.hidden or not name.startswith("."))
        return [name for name in names if self.search.casefold() in name.casefold()]


class Tab:
    def __init__(self, site: Site, share: Share | None, preferences: Preferences) -> None:
        self.site, self.share, self.preferences = site, share, preferences
        self.fleet = Fleet(site.mirror, share)
        self.call = site.mirror.call
        self.path, self.page, self.subject = "/", pages.PAGES[""], ""
        self.loaded: Record | DadError | None = None  # What the page asked the daemon for.
        self.filter = ""
        self.dialog: Record | None = None
        self.draft = Draft()
        self.voice: Voice | None = None  # Only the owner has one, and only with the extra.
        self.effects: list[Record] = []
        self.stale, self.outdated = asyncio.Event(), asyncio.Event()  # To draw again; to load again.
        self.parts = Parts()

    def go(self, path: str) -> None:
        noun, _, subject = path.strip("/").partition("/")
        self.path, self.subject = "/" + path.strip("/"), unquote(subject)
        self.page = pages.PAGES.get(noun + ("/" if subject else ""), pages.MISSING)
        if self.share and not self.page.shared:
            self.page = pages.MISSING
        self.loaded, self.dialog, self.parts = None, None, Parts()
        self.stale.set()

    def open(self, dialog: str, /, **values: Any) -> None:
        self.dialog = {"template": dialog, **values}

    def tell(self, effect: str, /, **arguments: Any) -> None:
        """Have the browser do something that is not drawing: see `effects` in app.js."""
        self.effects.append({"effect": effect, **arguments})
        self.stale.set()

    def toast(self, text: str) -> None:
        self.tell("toast", text=text)

    def hosts(self) -> list[Record]:
        """Those that the dashboard shows."""
        hosts = self.fleet.hosts()
        return [host for host in hosts if self.preferences.host in (ALL_HOSTS, host["id"])] or hosts

    def hear(self, tables: set[str]) -> None:
        self.stale.set()
        if tables & self.page.watches or isinstance(self.loaded, DadError):
            self.outdated.set()

    async def load(self) -> None:
        path = self.path
        self.outdated.clear()
        try:
            loaded: Record | DadError = await self.page.load(self) if self.page.load else {}
        except DadError as error:
            loaded = error
        if path == self.path:
            self.loaded = loaded
            self.stale.set()

    def draw(self, template: str) -> str:
        values = {
            "tab": self,
            "fleet": self.fleet,
            "owner": not self.share,
            "part": self.parts,
            "PAGES": pages.PAGES,
        }
        try:
            if isinstance(self.loaded, DadError):
                raise self.loaded.with_traceback(None)
            body = "loading" if self.loaded is None and self.page.load else self.page.template
            return templates.get_template(template).render(values | (self.loaded or {}), body=body)
        except DadError as error:
            self.parts = values["part"] = Parts()
            return templates.get_template(template).render(values, body="problem", problem=error)
        finally:
            self.parts.next_frame()
