"""What scripts written for dot-agent-deck's schedules look for."""

import pytest

from tests.schedules.test_runs import add


@pytest.mark.parametrize("command", [["reload"], ["run-now", "--name", "job"]])
def test_a_command_that_needs_the_daemon_says_so_and_starts_none(deck, command):
    ran = deck.run("schedule", *command, check=False)
    assert ran.returncode == 1 and "no daemon is running" in ran.stderr
    assert not deck.own_processes()


def test_failed_runs_and_broken_entries_are_tagged_in_the_log(deck):
    add(deck.start(), "--shape", "orchestration:absent")
    deck.run("schedule", "run-now", "--name", "job", check=False)
    with open(deck.config / "schedules.toml", "a") as file:
        file.write('\n[[scheduled_tasks]]\nname = "broken"\n')
    for line in ('[scheduler] task "job": failed: ', "[scheduler] config error: skipped malformed entry"):
        deck.until(lambda line=line: line in (deck.state / "daemon.log").read_text())
