"""The sidebar's actions and `keybindings.toml`. One table feeds the bindings, help, buttons, palette and manual."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from dad import paths
from dad.errors import DadError

MODIFIERS = ("Ctrl", "Alt", "Shift")
NAMED_KEYS = (
    *("Enter", "Esc", "Tab", "Space", "Up", "Down", "Left", "Right", "Backspace", "Delete"),
    *("Home", "End", "PageUp", "PageDown", "Insert", *(f"F{number}" for number in range(1, 13))),
)
SPELLINGS = {name.lower(): name for name in (*MODIFIERS, *NAMED_KEYS)}
SPELLINGS |= {"control": "Ctrl", "escape": "Esc", "del": "Delete", " ": "Space"}


class Action(NamedTuple):
    name: str
    table: str  # Where the file rebinds it; empty if it cannot.
    key: str
    section: str
    help: str
    also: tuple[str, ...] = ()  # Keys that work beside `key`, unless the file gives them to another action.
    anywhere: bool = False  # It works while typing in a pane, too.


# Of two actions on one key, the earlier keeps it.
ACTIONS = (
    Action("dashboard", "global", "Ctrl+d", "Anywhere", "Command mode, and back", anywhere=True),
    Action("new_pane", "global", "Ctrl+n", "Anywhere", "New agent or orchestration", anywhere=True),
    Action("close_pane", "global", "Ctrl+w", "Agent", "Close the agent or team"),
    Action("toggle_layout", "global", "Ctrl+t", "Anywhere", "Stacked or tiled panes", anywhere=True),
    Action("toggle_orchestration_lock", "global", "Ctrl+e", "View", "Lock or unlock worker panes"),
    Action("toggle_orchestration_split", "global", "Ctrl+l", "View", "Narrow or wide role cards"),
    Action("toggle_zoom", "global", "Ctrl+z", "View", "Zoom the pane"),
    *(Action(f"jump_{n}", "global", str(n), "Move", f"Type into card {n}") for n in range(1, 10)),
    Action("move_down", "dashboard", "j", "Move", "Next card", ("Down",)),
    Action("move_up", "dashboard", "k", "Move", "Previous card", ("Up",)),
    Action("move_left", "dashboard", "h", "Move", "Previous tab", ("Left", "Shift+Tab")),
    Action("move_right", "dashboard", "l", "Move", "Next tab", ("Right", "Tab")),
    Action("filter", "dashboard", "/", "Move", "Filter the cards"),
    Action("rename", "dashboard", "r", "Agent", "Rename the agent"),
    Action("help", "dashboard", "?", "Deck", "Show the keys"),
    Action("focus_pane", "dashboard", "Enter", "Move", "Type into the selected card"),
    Action("clear_filter", "dashboard", "Esc", "Move", "Clear the filter"),
    Action("approve_permission", "dashboard", "y", "Agent", "Approve the request shown"),
    Action("deny_permission", "dashboard", "n", "Agent", "Deny the request shown"),
    Action("generate_config", "dashboard", "g", "Agent", "Generate .dot-agent-deck.toml"),
    Action("open_scheduled_tasks", "dashboard", "s", "Deck", "Schedules", ("S",)),
    Action("scroll_pane_up", "dashboard", "PageUp", "View", "Scroll the pane back"),
    Action("scroll_pane_down", "dashboard", "PageDown", "View", "Scroll the pane forward"),
    Action("next_attention", "global", "Ctrl+]", "Anywhere", "Go to what needs you next", anywhere=True),
    Action("inbox", "dashboard", "i", "Deck", "List what needs you"),
    Action("timeline", "dashboard", "t", "Deck", "Timeline of tasks and reports"),
    Action("diff", "dashboard", "d", "Agent", "Review the agent's changes"),
    Action("resume", "dashboard", "R", "Agent", "Resume an exited agent"),
    Action("restart", "dashboard", "Ctrl+r", "Agent", "Restart the agent afresh"),
    Action("cancel_message", "dashboard", "x", "Agent", "Cancel a held message"),
    Action("palette", "dashboard", "Ctrl+p", "Deck", "Find any action or agent", (":",)),
    Action("next_tab", "", "Ctrl+PageDown", "Anywhere", "Next tab", anywhere=True),
    Action("previous_tab", "", "Ctrl+PageUp", "Anywhere", "Previous tab", anywhere=True),
    Action("quit", "", "Ctrl+c", "Deck", "Detach, or stop everything"),
)
BY_NAME = {action.name: action for action in ACTIONS}


def split(key: str) -> tuple[list[str], str]:
    """The modifiers and the key itself, which may be a plus sign."""
    modifiers, plus, base = key[:-1].rpartition("+")
    return modifiers.split("+") if plus else [], base + key[-1:]


def normalise(notation: str) -> str:
    """The one spelling of a key, or "" if it is none."""
    words, base = split(notation.strip() or notation)
    held = {SPELLINGS.get(word.strip().lower()) for word in words}
    base = SPELLINGS.get(base.lower(), base)
    if not held <= set(MODIFIERS) or not (base in NAMED_KEYS or (len(base) == 1 and base.isprintable())):
        return ""
    if len(base) == 1 and held == {"Shift"} and base.isalpha():
        return base.upper()
    if len(base) == 1 and held:
        base = base.lower()
    return "+".join([*(name for name in MODIFIERS if name in held), base])


class Keymap:
    def __init__(self, chosen: Mapping[str, str] | None = None) -> None:
        self.problems: list[str] = []
        self.keys = {action.name: "" if action.table else action.key for action in ACTIONS}
        self.actions = {action.key: action for action in ACTIONS if not action.table}
        self.losers: list[tuple[Action, str]] = []
        for action in ACTIONS:
            if action.table and (key := (chosen or {}).get(action.name, action.key)):
                if self.actions.setdefault(key, action) is action:
                    self.keys[action.name] = key
                else:
                    self.losers.append((action, key))
        self.actions |= {key: each for each in ACTIONS for key in each.also if key not in self.actions}

    def all_keys(self, name: str) -> list[str]:
        return [key for key, action in self.actions.items() if action.name == name]


def load() -> Keymap:
    """Never fails: whatever is wrong keeps its default or is unbound, and is listed in `problems`."""
    path = paths.config_file("keybindings")
    if not os.path.exists(path):
        return Keymap()
    from dad.config import toml  # It imports pydantic, which only those who have the file should wait for.

    try:
        file = toml.read(path)
    except DadError as failure:
        keymap = Keymap()
        keymap.problems.append(f"Invalid keybindings at {failure}")
        return keymap

    chosen = {}
    faults: list[tuple[tuple[str, ...], str]] = []
    for table, rows in file.data.items():
        names = [action.name for action in ACTIONS if action.table == table]
        if not table or not names or not isinstance(rows, dict):
            faults.append(((table,), f"{table} is ignored; the tables are [global] and [dashboard]"))
            continue
        for name, notation in rows.items():
            if name not in names:
                home = BY_NAME[name].table if name in BY_NAME else ""
                hint = f"; move it to [{home}]" if home else toml.suggest(name, names)
                faults.append(((table, name), f"[{table}] has no action {name}{hint}"))
            elif isinstance(notation, str) and (not notation or normalise(notation)):
                chosen[name] = notation and normalise(notation)
            else:
                faults.append(((table, name), f"{notation!r} is not a key; {name} keeps {BY_NAME[name].key}"))

    keymap = Keymap(chosen)
    for loser, key in keymap.losers:
        winner = keymap.actions[key]
        moved = loser if loser.name in chosen else winner
        faults.append(((moved.table, moved.name), f"{key} belongs to {winner.name}; {loser.name} is unbound"))
    for where, fault in faults:
        keymap.problems.append(f"keybindings ({path}): line {file.problem(where, fault).line}: {fault}")
    return keymap


def manual() -> str:
    """The table in docs/keys.md."""
    rows = ["| Keys | Does | Mode | Name in the file |", "|---|---|---|---|"]
    for action in ACTIONS:
        keys = " ".join(f"`{key}`" for key in (action.key, *action.also))
        name = f"`[{action.table}] {action.name}`" if action.table else "fixed"
        rows.append(f"| {keys} | {action.help} | {'both' if action.anywhere else 'command'} | {name} |")
    return "\n".join(rows)
