"""The manual's table of limits gives the code's figures."""

import pkgutil
import re

import pytest

from tests.harness import ROOT

UNITS = {"MiB": 1 << 20, "days": 86400}
# By row: the constants under `dad`, in the order of the row's figures.
CONSTANTS = {
    "A prompt, task or report": "api.method.LONGEST_TEXT",
    "A message typed into a pane": "core.mailbox.LONGEST_LINE",
    "Prompts waiting for one agent": "daemon.mailbox.LONGEST_QUEUE",
    "A request on a socket": "wire.LONGEST_LINE",
    "Output that a client has not read": "daemon.server.LONGEST_BACKLOG",
    "A hook's payload": "hook.LONGEST_PAYLOAD",
    "A TOML file": "config.toml.LARGEST_FILE",
    "An agent's name": "core.names.LONGEST_NAME",
    "A unit's name": "core.units.LONGEST_NAME",
    "The journal": "store.database.JOURNAL_ENTRIES",
    "Finished records": "store.database.HISTORY_SECONDS",
    "A task with no report": "core.watchdog.EXPIRY_SECONDS",
    "Queued units": "core.queue.LONGEST_QUEUE",
    "A unit's diff": "git.changes.LONGEST_PATCH git.changes.MOST_NEW_FILES",
    "A diff in the dashboard": "web.diff.MOST_LINES",
    "A failed check's output": "git.run.KEPT_OUTPUT",
    "A team run's hand-off": "core.team.handoffs.LONGEST",
    "A tracker's task": "daemon.team.starting.LONGEST_TASK",
    "Its attachments": "daemon.team.starting.MOST_FILES trackers.tracker.LARGEST_FILE",
    "Its open children": "daemon.team.starting.MOST_CHILDREN",
    "Lessons in a brief": "core.team.lessons.MOST_IN_A_PROMPT",
    "A file for `dad cp`": "core.fleet.LARGEST_FILE",
    "Terminals of one remote on show": "daemon.fleet_terminals.MOST_PER_HOST",
    "Jump hosts": "remote.login.MOST_HOPS",
    "A message to the dashboard": "web.sockets.LONGEST_MESSAGE",
    "A share link": "web.sockets.MOST_FOR_A_LINK",
}


@pytest.mark.parametrize("row", CONSTANTS)
def test_a_stated_limit_is_the_one_in_the_code(row):
    [cell] = re.findall(rf"^\| {re.escape(row)} \| (.*?) \|", (ROOT / "docs/security.md").read_text(), re.M)
    figures = re.findall(r"(\d[\d,]*) ?(\w*)", cell)
    stated = [int(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in figures]
    real = [pkgutil.resolve_name(f"dad.{name}") for name in CONSTANTS[row].split()]
    assert stated[: len(real)] == real
