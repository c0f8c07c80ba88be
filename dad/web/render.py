"""The templates, and the helpers that they share. Everything that they print is escaped."""

import json
import os
from typing import Any
from urllib.parse import quote

import jinja2
from aiohttp import web
from markupsafe import Markup

from dad import __version__
from dad.core.records import revive
from dad.core.team.run import PHASES, TeamRun, gates
from dad.web import fleet, preferences

# The colour of each state that a task, unit, schedule, host or item can be in. Any other is grey.
_STATES = {
    "busy": "sending working starting running preparing live connecting",
    "needs": "waiting held slow paused queued doubted",
    "good": "done finished landed passed online review confirmed",
    "bad": "failed dropped offline incompatible",
    "idle": "idle notice stopped",
}
TONES = {state: tone for tone, states in _STATES.items() for state in states.split()}


def do(action: str, /, **arguments: Any) -> Markup:
    """The attributes that tie a control to a named action."""
    return Markup('data-do="{}" data-with="{}"').format(action, json.dumps(arguments))


def link(noun: str, id: str) -> str:
    return f"/{noun}/{quote(id, safe=':')}"


def short_path(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path.removeprefix(home) if (path + "/").startswith(home + "/") else path


def amount(number: float | None) -> str:
    if number is None:
        return ""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.0f}"


def dollars(number: float | None) -> str:
    return "" if number is None else f"${number:,.2f}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


templates = jinja2.Environment(
    loader=jinja2.PackageLoader("dad.web"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= {each.__name__: each for each in (short_path, amount, dollars, counted)}
templates.globals |= {
    "do": do,
    "link": link,
    "status": fleet.status,
    "tones": fleet.tones,
    "version": __version__,
    "ANSWERING": fleet.ANSWERING,
    "ALL_HOSTS": preferences.ALL_HOSTS,
    "COLUMNS": preferences.COLUMNS,
    "TONES": TONES,
    "PHASES": list(dict.fromkeys(PHASES.values())),
    "gates": lambda run: gates(revive(TeamRun, run)),
}


def notice(status: int, title: str, text: str) -> web.Response:
    page = templates.get_template("notice.html").render(title=title, text=text)
    return web.Response(status=status, text=page, content_type="text/html")


class Parts:
    """Pieces of a page that are drawn, and sent, only when their arguments change."""

    def __init__(self) -> None:
        self._shown: dict[str, tuple[Any, ...]] = {}
        self._drawn: dict[str, tuple[Any, ...]] = {}

    def __call__(self, id: str, macro: Any, *arguments: Any) -> Markup:
        """`macro(id, *arguments)` draws one element with that id. A stub tells the browser to keep its own."""
        self._drawn[id] = arguments
        if self._shown.get(id) == arguments:
            return Markup('<template id="{}"></template>').format(id)
        return Markup(macro(id, *arguments))

    def next_frame(self) -> None:
        self._shown, self._drawn = self._drawn, {}
