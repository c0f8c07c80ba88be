"""Everything that needs you, oldest first. It answers with the item to go to."""

import time
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import OptionList, Static

from dad.core.durations import age
from dad.core.records import Attention
from dad.tui.card import gist, need_look
from dad.tui.dialog import Browser, Dialog
from dad.tui.spans import one_line, printable, spread

WIDTH = 110


class Inbox(Dialog[Attention]):
    DEFAULT_CSS = f"""
    Inbox #box {{ width: {WIDTH}; height: 26; }}
    Inbox #box Menu {{ max-height: 45%; }}
    Inbox VerticalScroll {{ height: 1fr; padding: 0 1; margin-top: 1; border-top: solid $faint; }}
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "approve"),
        Binding("n", "deny"),
        Binding("x", "withdraw"),
        Binding("d", "clear"),
        Binding("q,i", "cancel"),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
    ]
    HINTS = (
        ("Enter", "Go there", "go"),
        ("y", "Approve", "approve"),
        ("n", "Deny", "deny"),
        ("x", "Cancel message", "withdraw"),
        ("d", "Dismiss", "clear"),
        ("Esc", "Close", "cancel"),
    )
    heading = "Needs you"

    def __init__(self, first: str = "") -> None:
        super().__init__()
        self.first = first
        self.items: list[Attention] = []
        self.shown: Attention | None = None  # The item whose text is on the screen; the keys act on it.
        self.menu, self.detail = Browser(), Static()

    def body(self) -> ComposeResult:
        yield self.menu
        yield VerticalScroll(self.detail, can_focus=False)

    def on_mount(self) -> None:
        self._list()
        self._describe()
        self.set_interval(0.25, self._list)

    def _list(self) -> None:
        items = self.app.board.index.needs
        rows = list(map(self._row, items))
        if items == self.items:
            self.menu.retitle(rows)
        else:
            wanted = self.shown.id if self.shown else self.first
            at = next((at for at, item in enumerate(items) if item.id == wanted), self.menu.highlighted or 0)
            self.items = items
            self.menu.fill(rows, at)
            self._describe()

    def _who(self, item: Attention) -> str:
        agent = self.app.board.agents.get(item.agent)
        return one_line(self.app.board.full_name(agent) if agent else item.kind)

    def _row(self, item: Attention) -> Text:
        mark, _, tone = need_look(item)
        who = spread(((self._who(item), "bold"),), ((" ", ""),), 24)
        left = ((f"{mark} ", tone), *who, (gist(item), ""))
        waited = ((f"  {age(time.time() - item.since)}", "muted"),)
        return self.text(spread(left, waited, min(self.app.stage.size[0], WIDTH) - 9))

    def on_option_list_option_highlighted(self) -> None:
        self._describe()

    def _describe(self) -> None:
        at = self.menu.highlighted
        item = self.shown = None if at is None else self.items[at]
        if not item:
            self.detail.update(self.text([("\nNothing needs you.", "muted")]))
            self.offer("cancel")
            return
        heading = (f"{one_line(item.title)}\n\n", f"{need_look(item).tone}.bold")
        self.detail.update(self.text([heading, (printable(item.text), "")]))
        special = {"approval": ("approve", "deny"), "held": ("withdraw",), "question": ()}
        go = ["go"] * (item.agent in self.app.board.agents)
        self.offer(*go, *special.get(item.kind, ("clear",)), "cancel")

    def on_option_list_option_selected(self, _: OptionList.OptionSelected) -> None:
        self.action_go()

    def action_go(self) -> None:
        if self.shown and self.shown.agent in self.app.board.agents:
            self.dismiss(self.shown)

    def action_page(self, by: int) -> None:
        pane = self.query_one(VerticalScroll)
        pane.scroll_relative(y=by * pane.size.height)

    def _answer(self, method: str) -> None:
        if (item := self.shown) and item.kind == "approval":
            self.app.attempt(self.app.call(method, agent=item.agent, request=item.ref))

    def action_approve(self) -> None:
        self._answer("inbox.approve")

    def action_deny(self) -> None:
        self._answer("inbox.deny")

    def action_withdraw(self) -> None:
        if (item := self.shown) and item.kind == "held":
            self.app.attempt(self.app.call("message.cancel", id=item.ref))

    def action_clear(self) -> None:
        if item := self.shown:
            self.app.attempt(self.app.call("inbox.dismiss", id=item.id))
