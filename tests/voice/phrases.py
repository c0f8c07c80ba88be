"""The phrases on which the matcher and the model's settings were tuned: synthetic, and model-labelled.

Those that the manual reports on are in tests/bench/voice.py, and must stay out of here.
"""

from dad.web.voice.scene import Place, Scene, Thing


def listed(kind, *names, **fields):
    return tuple(Thing(kind, name, name, number, **fields) for number, name in enumerate(names, 1))


AGENTS = listed("agent", "planner", "coder", "reviewer", "Desktop implementation", "api-tests", "worker-7")
OTHERS = (
    Thing("run", "release", "release"),
    Thing("host", "staging", "staging"),
    Thing("host", "*", "All hosts"),
)
DASHBOARD = Scene(Place.DASHBOARD, AGENTS + OTHERS)
AGENT = Scene(Place.AGENT, AGENTS + OTHERS, AGENTS[1])
FORM = Scene(
    Place.FORM,
    listed("directory", "docs", "scratch", "source", "folder-13", "vendor")
    + listed("mode", "No mode", "Review")
    + (Thing("program", "claude", "claude"), Thing("program", "codex", "codex")),
)

TUNING = [
    (DASHBOARD, "Open the planner.", "open_agent planner"),
    (DASHBOARD, "Show me the reviewer, please.", "open_agent reviewer"),
    (DASHBOARD, "Go to coder.", "open_agent coder"),
    (DASHBOARD, "Open desktop.", "open_agent Desktop implementation"),
    (DASHBOARD, "Open API tests.", "open_agent api-tests"),
    (DASHBOARD, "Open worker seven.", "open_agent worker-7"),
    (DASHBOARD, "Agent three.", "open_agent reviewer"),
    (DASHBOARD, "Open agent two.", "open_agent coder"),
    (DASHBOARD, "Number five.", "open_agent api-tests"),
    (DASHBOARD, "The first one.", "open_agent planner"),
    (DASHBOARD, "The last one.", "open_agent worker-7"),
    (DASHBOARD, "Stop the planner.", "stop_agent planner"),
    (DASHBOARD, "Close the release orchestration.", "stop_run release"),
    (DASHBOARD, "Open the release run.", "open_run release"),
    (DASHBOARD, "Switch to staging.", "switch_host staging"),
    (DASHBOARD, "Show all hosts.", "switch_host *"),
    (DASHBOARD, "Filter by idle.", "filter_agents idle"),
    (DASHBOARD, "Clear filter.", "show_all_agents"),
    (DASHBOARD, "Open settings.", "settings"),
    (DASHBOARD, "Go to the inbox.", "inbox"),
    (DASHBOARD, "Open worktrees.", "worktrees"),
    (DASHBOARD, "New agent.", "new_agent"),
    (DASHBOARD, "Okay, next page.", "next_page"),
    (DASHBOARD, "Go back a page.", "previous_page"),
    (DASHBOARD, "What can I say?", "help"),
    (DASHBOARD, "Undo.", "undo"),
    (DASHBOARD, "Voice off.", "voice_off"),
    (AGENT, "Type fix the login page.", "dictate fix the login page."),
    (AGENT, "Tell it to stop the server.", "dictate stop the server."),
    (AGENT, "Write the summary, please.", "dictate the summary, please."),
    (AGENT, "Send it.", "send"),
    (AGENT, "Submit.", "send"),
    (AGENT, "Type on.", "typing_on"),
    (AGENT, "Stop typing.", "typing_off"),
    (AGENT, "Close.", "close"),
    (AGENT, "Stop this agent.", "stop_agent coder"),
    (AGENT, "Approve it.", "decide"),
    (FORM, "Directory three.", "directory source"),
    (FORM, "Open scratch.", "directory scratch"),
    (FORM, "Choose mode two.", "mode Review"),
    (FORM, "Go up.", "parent"),
    (FORM, "Filter docs.", "filter_directories docs"),
    (FORM, "Use Claude.", "program claude"),
    (FORM, "Name it parser.", "set_name parser"),
    (FORM, "Set the command to be make test.", "set_command make test"),
    (FORM, "Start it.", "start"),
    (FORM, "Discard.", "discard"),
    (FORM, "Close new agent.", "close"),
    (DASHBOARD, "I think it will rain later.", ""),
    (DASHBOARD, "Do not stop the planner.", ""),
    (DASHBOARD, "Switch to build, not staging.", ""),
    (AGENT, "Thank you.", ""),
    (AGENT, "She sent it last week.", ""),
    (FORM, "We should start over tomorrow.", ""),
]


def spell(meanings):
    return " or ".join(
        f"{each.command.id} {each.thing.id if each.thing else each.text}".strip() for each in meanings
    )
