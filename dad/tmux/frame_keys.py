"""The frame's key and mouse bindings, and how they speak to the sidebar.

A binding tells the sidebar by pasting it a marked line, so that it arrives in order with the keys around it.
"""

import os

from dad.config.keybindings import Keymap, split
from dad.tmux.frame import BAR, SESSION, SIDEBAR
from dad.tmux.quoting import quote

MARK = os.urandom(6).hex()  # No text that a person pastes starts with it.
NAMES = {"Esc": "Escape", "Backspace": "BSpace", "Delete": "DC", "Insert": "IC"}
NAMES |= {"PageUp": "PPage", "PageDown": "NPage"}
PREFIXES = {"Ctrl": "C-", "Alt": "M-", "Shift": "S-"}
# The keys that follow these are meant for the sidebar, however soon they come.
LEAVE_THE_PANE = ("dashboard", "new_pane")

IN_SIDEBAR = f"#{{==:#{{pane_id}},{SIDEBAR}}}"
IN_BAR = f"#{{==:#{{pane_id}},{BAR}}}"
TO_SIDEBAR = f"select-pane -t '{SIDEBAR}'"


def tell(words: str) -> str:
    """A command that says this to the sidebar, with its formats filled in."""
    return "run -C " + quote(f'send -t "{SIDEBAR}" -l "\\e[200~{MARK} {words}\\e[201~"')


def _if(condition: str, then: str, otherwise: str, target: str = "") -> str:
    return f"if -F {target} {quote(condition)} {{ {then} }} {{ {otherwise} }}"


def tmux_names(key: str) -> list[str]:
    """Terminals and tmux versions differ in how they spell a shifted letter."""
    held, base = split(key)
    if key == "Shift+Tab":
        return ["BTab"]
    prefix = "".join(PREFIXES[name] for name in held)
    names = [prefix + NAMES.get(base, base)]
    if "Shift" in held and len(base) == 1 and base.isalpha():
        names.append(prefix + base.upper())
        if "Ctrl" not in held:
            names.append(prefix.replace("S-", "") + base.upper())
    return names


def _keys(keymap: Keymap) -> dict[str, str]:
    bound = {
        # Said in full, Esc cannot be taken for the start of a sequence.
        "Escape": _if(IN_SIDEBAR, r'send -l "\e[27u"', "send"),
        "C-BSpace": "send C-w",  # Deletes a word in every agent.
        "C-b": _if(f"#{{?@modal,0,{IN_SIDEBAR}}}", "switch-client -T prefix", "send"),
    }
    for key, action in keymap.actions.items():
        if action.anywhere or (split(key)[0] and key != "Shift+Tab"):  # The sidebar reads the rest itself.
            leave = f"{TO_SIDEBAR} ; " if action.name in LEAVE_THE_PANE else ""
            claimed = f"#{{?@modal,0,{1 if action.anywhere else IN_SIDEBAR}}}"
            command = _if(claimed, leave + tell(f"key {action.name}"), "send")
            bound |= dict.fromkeys(tmux_names(key), command)
    return bound


def _mouse() -> dict[str, str]:
    # From 3.4 on, tmux knows the range under the pointer and misreports the column; a range is named by its own.
    tab = tell("tab #{?mouse_status_range,#{mouse_status_range},#{mouse_x}}")
    tile = f"select-pane -t = ; {tell('focus #{mouse_pane}')}"
    leave = f"{TO_SIDEBAR} ; {tell(f'focus {SIDEBAR}')}"
    inactive = _if(IN_BAR, tell("button #{mouse_x}"), _if(IN_SIDEBAR, leave, tile, "-t ="), "-t =")
    click = _if("#{pane_active}", "", inactive, "-t =") + " ; " + _if(IN_BAR, "", "send -M", "-t =")
    bound: dict[str, str] = {}
    for press in ("MouseDown1", "SecondClick1", "TripleClick1"):
        bound |= {f"{press}Status": tab, f"{press}StatusDefault": tab, f"{press}Pane": click}
    for wheel, way in (("WheelUpPane", "up"), ("WheelDownPane", "down")):
        bound[wheel] = _if("#{pane_input_off}", tell(f"do scroll_pane_{way}"), "send -M", "-t =")
    return bound


def bindings(keymap: Keymap) -> list[list[str]]:
    """Commands that replace all of the frame's bindings, in an order in which one may fail alone."""
    fit = f"resize-pane -t '{SIDEBAR}' -x #{{@columns}} ; resize-pane -t '{BAR}' -y 1"
    resized = _if("#{window_zoomed_flag}", "", f"run -C {quote(fit)}")
    return [
        ["unbind", "-aq", "-T", "root"],
        *(["bind", "-n", "--", key, command] for key, command in (_mouse() | _keys(keymap)).items()),
        ["bind", "d", "detach-client -E 'exit 0'"],
        ["bind", "n", tell("do move_down")],
        ["bind", "p", tell("do move_up")],
        ["set-hook", "-w", "-t", SESSION, "window-resized[0]", resized],
        ["set-hook", "-w", "-t", SESSION, "window-resized[1]", tell("size #{window_width} #{window_height}")],
    ]
