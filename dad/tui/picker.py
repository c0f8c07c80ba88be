"""The directory picker. It answers with a directory and its host, which is empty for this machine."""

import os
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, OptionList, Static

from dad.errors import DadError
from dad.tui.dialog import Dialog, Menu
from dad.tui.scene import short_path
from dad.tui.spans import one_line

RECENT_SHOWN = 5
LISTED = 2000  # The filter reaches the rest.


def _local(path: str) -> tuple[str, list[str]]:
    path = os.path.abspath(os.path.expanduser(path))
    try:
        with os.scandir(path) as entries:
            return path, [entry.name for entry in entries if os.path.isdir(entry)]
    except (OSError, ValueError) as error:
        raise DadError(f"Cannot open {path}: {getattr(error, 'strerror', error)}") from None


class DirectoryPicker(Dialog[tuple[str, str]]):
    DEFAULT_CSS = """
    DirectoryPicker #box { width: 76; height: 26; }
    DirectoryPicker #where { height: 1; margin: 0 1 1 1; text-wrap: nowrap; text-overflow: ellipsis; }
    DirectoryPicker #recent { height: auto; margin-bottom: 1; }
    DirectoryPicker #box #entries { height: 1fr; }
    DirectoryPicker Input { display: none; margin-bottom: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("l,right", "open"),
        Binding("h,left,backspace", "up"),
        Binding("space", "choose"),
        Binding("slash", "type('')"),
        Binding("tilde", "type('~')"),
        Binding("q", "dismiss"),
        Binding("tab", "next_host", priority=True),
        Binding("down", "move(1)"),
        Binding("up", "move(-1)"),
        *(Binding(str(number + 1), f"recent({number})") for number in range(RECENT_SHOWN)),
    ]
    HINTS = (
        ("Space", "Choose", "choose"),
        ("→", "Open", "open"),
        ("←", "Up", "up"),
        ("/", "Filter or path", "type('')"),
        ("Esc", "Cancel", "dismiss"),
    )
    AUTO_FOCUS = "#entries"
    heading = "Choose a directory"

    def __init__(self, start: str = "") -> None:
        super().__init__()
        self.start, self.host, self.dir = start, "", "/"
        self.names: list[str] = []
        self.listed: list[str] = []
        self.recent: list[str] = []
        self.typed, self.entries = (
            Input(placeholder="Part of a name, or a path from / or ~"),
            Menu(id="entries"),
        )

    def body(self) -> ComposeResult:
        self.recent = list(filter(os.path.isdir, self.app.board.value("recent-dirs", [])))[:RECENT_SHOWN]
        recent = Menu(id="recent")
        recent.can_focus = False
        yield recent
        yield Static(id="where")
        yield self.typed
        yield self.entries

    def on_mount(self) -> None:
        recent = self.query_one("#recent", Menu)
        recent.fill(
            self.text(
                [(f"{number} ", "accent.bold"), (one_line(short_path(path)), ""), ("  recent", "faint")]
            )
            for number, path in enumerate(self.recent, 1)
        )
        recent.highlighted = None
        for start in (self.start, self.app.board.settings.get("default_dir"), os.environ.get("PWD"), "~"):
            if start and os.access(os.path.expanduser(start) + "/.", os.R_OK):
                self.visit(start)
                return
        self.visit("/")

    def visit(self, path: str, host: str | None = None, choose: bool = False) -> None:
        """A local directory is read at once, so that the next key finds it open."""
        host = self.host if host is None else host

        async def fetch() -> None:
            found = await self.app.call("dir.list", host=host, dir=path)
            if self.is_attached:
                self._arrive(host, found["dir"], found["children"], choose)

        if host:
            self.app.attempt(fetch())
            return
        try:
            self._arrive("", *_local(path), choose)
        except DadError as error:
            self.notify(str(error), severity="error")

    def _arrive(self, host: str, path: str, names: list[str], choose: bool) -> None:
        left = os.path.basename(self.dir) if os.path.dirname(self.dir) == path else ""
        self.host, self.dir, self.names = host, path, sorted(names, key=str.casefold)
        if choose:
            self.action_choose()
            return
        hosts = ["", *self.app.board.hosts] if self.app.board.hosts else []
        chips = [
            (f" {one_line(name) or 'here'} ", "accent.chip" if name == host else "muted") for name in hosts
        ]
        shown = one_line(path if host else short_path(path))
        tab = [(" Tab  ", "accent.bold")] * bool(hosts)
        room = max(64 - sum(len(text) for text, _ in (*chips, *tab)), 16)
        shown = shown if len(shown) <= room else "…" + shown[1 - room :]
        self.query_one("#where", Static).update(self.text([*chips, *tab, (shown, "accent.bold")]))
        self.query_one("#recent").display = bool(self.recent and not host)
        self._stop_typing(keep=False)
        self._list(left)

    def _list(self, highlighted: str = "") -> None:
        wanted = "" if self._path else self.typed.value.casefold()
        names = [n for n in self.names if wanted in n.casefold() and (n[0] != "." or wanted.startswith("."))]
        self.listed = [".."] * (self.dir != "/") + names[:LISTED]
        at = (
            self.listed.index(highlighted)
            if highlighted in self.listed
            else int(bool(names) and self.dir != "/")
        )
        self.entries.fill((self.text([(one_line(name), ""), ("/", "muted")]) for name in self.listed), at)

    @property
    def _path(self) -> str:
        text = self.typed.value.strip().strip("'\"")
        return text if text.startswith("~") or "/" in text else ""

    def _stop_typing(self, keep: bool) -> None:
        if not keep:
            with self.prevent(Input.Changed):
                self.typed.value = ""
        self.typed.display = bool(self.typed.value)
        self.set_focus(self.entries)

    def on_input_changed(self) -> None:
        self._list()

    def on_input_submitted(self) -> None:
        if path := self._path:
            self.visit(path if path.startswith("~") else os.path.join(self.dir, path), choose=True)
        else:
            self._stop_typing(keep=True)

    def on_paste(self, event: events.Paste) -> None:
        self.action_type(event.text.strip().partition("\n")[0])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_list is self.entries:
            self.action_open()
        else:
            self.action_recent(event.option_index)

    def action_type(self, text: str) -> None:
        self.typed.display, self.typed.select_on_focus = True, False
        self.typed.value = text or self.typed.value
        self.typed.cursor_position = len(self.typed.value)
        self.set_focus(self.typed)

    def action_move(self, by: int) -> None:
        (self.entries.action_cursor_down if by > 0 else self.entries.action_cursor_up)()

    def action_open(self) -> None:
        if not any(name[0] != "." for name in self.names) and not self.typed.value:
            self.action_choose()
        elif (at := self.entries.highlighted) is not None:
            self.visit(os.path.normpath(os.path.join(self.dir, self.listed[at])))

    def action_up(self) -> None:
        self.visit(os.path.dirname(self.dir))

    def action_choose(self) -> None:
        self.dismiss((self.dir, self.host))

    def action_recent(self, index: int) -> None:
        if index < len(self.recent) and not self.host:
            self.visit(self.recent[index], choose=True)

    def action_next_host(self) -> None:
        hosts = ["", *self.app.board.hosts]
        self.host = hosts[(hosts.index(self.host) + 1) % len(hosts)] if self.host in hosts else ""
        if len(hosts) > 1:
            self._arrive(self.host, "~", [], choose=False)
            self.visit("~")

    def action_cancel(self) -> None:
        if self.typed.display:
            self._stop_typing(keep=False)
            self._list()
        else:
            self.dismiss(None)
