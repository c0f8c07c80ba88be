"""What can be said. The matcher, the list of commands and the question for a model all read these rows."""

from collections.abc import Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dad.web.voice import words
from dad.web.voice.scene import Place

PAGES = {Place.DASHBOARD, Place.AGENT, Place.PAGE}
DASHBOARD, AGENT, FORM, ANYWHERE = {Place.DASHBOARD}, {Place.AGENT}, {Place.FORM}, set(Place)
TEXT = "text"
VALUE = object()  # In arguments: the text that was said, or the id of the thing that was named.

OPEN = "(open|open up|show|show me|go to|switch to|take me to|bring up|view)"
PICK = "(select|choose|pick|open|enter|go to|go into|switch to|use|)"
SET = "(set|change|make)"


@dataclass(frozen=True, eq=False)
class Command:
    id: str
    example: str
    help: str
    where: Set[Place]
    patterns: str  # Separated by commas. A final * stands for what it takes.
    action: str = ""  # In the dashboard's table. Without one, Voice has a method named as the command.
    arguments: dict[str, Any] = field(default_factory=dict)
    takes: str = ""  # TEXT, or a kind of thing.
    exact: bool = False  # What only sounds like it will not do.

    @cached_property
    def phrases(self) -> list[tuple[words.Words, bool]]:
        """The words of each, and whether more must follow."""
        every = (phrase for pattern in self.patterns.split(",") for phrase in words.expand(pattern))
        return list(dict.fromkeys((words.plain(phrase), phrase.endswith("*")) for phrase in every))


def _page(name: str, path: str, names: str) -> Command:
    patterns = f"{OPEN} ({names}) (page|), (back to|go back to|) ({names})"
    return Command(
        path.strip("/") or name, f"open {name}", f"Show {name}", PAGES, patterns, "go", {"path": path}
    )


def _field(id: str, example: str, help: str, patterns: str, name: str) -> Command:
    return Command(id, example, help, FORM, patterns, "fill", {name: VALUE}, TEXT)


# fmt: off
_ROWS = (
    Command("help", "what can I say", "List the commands", ANYWHERE,
            "what (else|) can I (say|do), help, (show|list) (me|) (voice|) commands"),
    Command("close", "close", "Close this list, a dialog or a page", ANYWHERE,
            "close (it|this|that|pane|dialog|page|list|help|settings|terminal|new agent|), (go|) back, "
            "cancel (that|), never mind"),
    Command("undo", "undo", "Take back the last command", ANYWHERE,
            "undo (that|it|), scratch that, take that back", exact=True),
    Command("next_page", "next page", "Scroll down a page", ANYWHERE,
            "(go to|show|) next page, (page|scroll) down, go forward a page"),
    Command("previous_page", "previous page", "Scroll up a page", ANYWHERE,
            "(go to|show|) previous page, (page|scroll) up, go back (a|one) page"),
    Command("voice_off", "voice off", "Turn voice off", ANYWHERE,
            "(turn|) (voice|mic|microphone) off, turn off (voice|mic|microphone), mute, stop (listening|voice)"),

    Command("open_agent", "open the reviewer", "Show an agent, by name or number", PAGES,
            f"{OPEN} *, {PICK} *", "open_agent", {"agent": VALUE}, "agent"),
    Command("stop_agent", "stop the reviewer", "Ask whether to stop an agent; you confirm by hand", PAGES,
            "(stop|close|kill|shut down) *", "ask_close", {"target": VALUE}, "agent"),
    Command("open_run", "open the release run", "Show a run", PAGES, f"{OPEN} *", takes="run"),
    Command("stop_run", "close the release run", "Ask whether to stop a run; you confirm by hand", PAGES,
            "(stop|close|kill|shut down) *", "ask_close", {"target": VALUE}, "run"),
    _page("the dashboard", "/", "dashboard|home|overview"),
    _page("the inbox", "/inbox", "inbox|needs you|what needs me"),
    _page("team runs", "/teams", "team runs|teams"),
    _page("worktrees", "/worktrees", "worktrees"),
    _page("schedules", "/schedules", "schedules"),
    _page("usage", "/usage", "usage|costs"),
    _page("settings", "/settings", "settings|preferences"),
    Command("new_agent", "new agent", "Open New agent", PAGES,
            "(open|create|start|add|make|launch|) (a|) new agent, (create|add|start|launch) (an|another) agent",
            "new_agent"),
    Command("switch_host", "switch to staging", "Show one host, or all hosts", DASHBOARD,
            f"{OPEN} *, (switch|change) (host|daemon) to *, (select|choose|) *",
            "choose_host", {"host": VALUE}, "host"),
    Command("filter_agents", "filter by api", "Show only the agents that match", DASHBOARD,
            "filter (agents|) (by|for|on|) *, search (for|) *, find *", "set_filter", {"text": VALUE}, TEXT),
    Command("show_all_agents", "clear filter", "Show every agent", DASHBOARD,
            "(clear|remove|reset) (filter|search), show (all|all agents|every agent|everything)", "set_filter"),

    Command("dictate", "type run the tests", "Write a prompt, and send it after five seconds", AGENT,
            "(type|write|say|dictate) *, (tell|ask) (it|agent) to *", takes=TEXT, exact=True),
    Command("send", "send it", "Send the dictated prompt", AGENT,
            "(send|submit) (it|that|prompt|message|), (press|) enter, go ahead, finished, end", exact=True),
    Command("typing_on", "type on", "Write everything that you say, until “type off”", AGENT,
            "(type|typing|dictation|typing mode) on, start (typing|dictation|dictating), keep typing", exact=True),
    Command("typing_off", "type off", "Stop writing what you say", AGENT,
            "(type|typing|dictation|typing mode) (off|of), stop (typing|dictation|dictating), done typing"),

    Command("form_host", "host 2", "Choose the host", FORM, f"{PICK} *", "new_agent", {"host": VALUE}, "host"),
    Command("directory", "directory 3", "Open a directory, by name or number", FORM,
            f"{PICK} *", "browse", {"dir": VALUE}, "directory"),
    Command("parent", "go up", "Open the directory above", FORM,
            "(go|) up (a level|one level|a directory|a folder|), (go to|open|) parent (directory|folder|)",
            "browse", {"dir": ".."}),
    Command("use_directory", "use this directory", "Keep the directory that is shown", FORM,
            "(use|choose|select) this (directory|folder)", "browse", {"dir": "."}),
    _field("filter_directories", "filter docs", "List only the directories that match",
           "filter (directories|folders|) (by|for|on|) *, search (for|) *, find *", "search"),
    Command("show_all_directories", "clear filter", "List every directory", FORM,
            "(clear|remove|reset) (filter|search), show (all|everything)", "fill", {"search": ""}),
    Command("mode", "mode 2", "Choose the mode", FORM, f"{PICK} *", "fill", {"mode": VALUE}, "mode"),
    Command("program", "use claude", "Fill in an agent's usual command", FORM,
            "(use|run|choose|select|pick) *", "fill", {"command": VALUE}, "program"),
    _field("set_name", "name it parser", "Set the name", f"{SET} name (to|to be|) *, (name|call) it *", "name"),
    _field("set_command", "set the command to npm run dev", "Set the command",
           f"{SET} command (to|to be|) *", "command"),
    _field("set_prompt", "set the prompt to fix the build", "Set the first prompt",
           f"{SET} (first|) prompt (to|to be|) *", "prompt"),
    Command("start", "start it", "Start the agent or the team", FORM,
            "(start|launch|create) (it|agent|team), start", "start_agent", exact=True),
    Command("discard", "discard", "Close the form and forget it", FORM,
            "discard (it|this|that|form|draft|)", "discard_draft", exact=True),

    Command("decide", "approve", "Approving, denying and confirming need a click", ANYWHERE,
            "(approve|allow|deny|reject|confirm) (it|that|this|request|), (approve|deny) *, yes",
            takes=TEXT, exact=True),
)
# fmt: on
COMMANDS = {command.id: command for command in _ROWS}
