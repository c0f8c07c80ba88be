"""Moving about, and choosing how things look."""

from typing import Literal

from dad.errors import DadError
from dad.web import preferences
from dad.web.actions.table import Kind, action
from dad.web.preferences import COLUMNS, ZOOMS, Preferences, Theme
from dad.web.render import link
from dad.web.tab import Tab


def _prefer(tab: Tab, **choices: object) -> None:
    tab.preferences = tab.preferences.model_copy(update=choices)
    tab.tell("remember", name=preferences.COOKIE, value=tab.preferences.model_dump_json())


@action(Kind.LOOK)
async def go(tab: Tab, path: str) -> None:
    """Show a page, such as / or /schedules."""
    tab.go(path)
    await tab.load()


@action(Kind.LOOK)
async def open_agent(tab: Tab, agent: str) -> None:
    """Show an agent's terminal."""
    await go(tab, link("agent", agent))


@action(Kind.LOOK)
async def close_dialog(tab: Tab) -> None:
    """Close the dialog."""
    tab.dialog = None


@action(Kind.LOOK)
async def set_filter(tab: Tab, text: str = "") -> None:
    """Show only the agents that match every word."""
    tab.filter = text


@action(Kind.LOOK)
async def choose_host(tab: Tab, host: str) -> None:
    """Show one host's agents. Empty is this machine, and * is every host."""
    _prefer(tab, host=host)


@action(Kind.LOOK)
async def choose_columns(tab: Tab) -> None:
    """Open the choice of columns."""
    tab.open("columns")


@action(Kind.LOOK)
async def toggle_column(tab: Tab, column: str) -> None:
    """Show or hide a column."""
    if column not in COLUMNS:
        raise DadError(f"there is no column {column!r}", "invalid")
    chosen = set(tab.preferences.columns) ^ {column}
    _prefer(tab, columns=tuple(each for each in COLUMNS if each in chosen))


@action(Kind.LOOK)
async def restore_columns(tab: Tab) -> None:
    """Go back to the default columns."""
    _prefer(tab, columns=Preferences().columns)


@action(Kind.LOOK)
async def set_theme(tab: Tab, theme: Theme) -> None:
    """Choose the light or the dark appearance, or follow the system's."""
    _prefer(tab, theme=theme)


@action(Kind.LOOK)
async def zoom(tab: Tab, step: Literal["in", "out", "reset"]) -> None:
    """Make everything larger or smaller."""
    now = tab.preferences.zoom
    larger = min((level for level in ZOOMS if level > now), default=now)
    smaller = max((level for level in ZOOMS if level < now), default=now)
    _prefer(tab, zoom={"in": larger, "out": smaller, "reset": 100}[step])
