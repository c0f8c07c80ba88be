"""Following the journal and the log, `watch`, and exit codes."""

import json
import signal
import sqlite3
import subprocess
from contextlib import ExitStack, closing

import pytest

from tests.harness import DAD, PATIENCE, until


@pytest.fixture
def background(deck):
    """Starts a command. Returns its process, and a function that gives what it has printed."""
    with ExitStack() as stack:

        def start(*arguments):
            output = deck.root / arguments[0]
            with output.open("w") as file:
                process = subprocess.Popen([DAD, *arguments], env=deck.env, cwd=deck.project, stdout=file)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process, output.read_text

        yield start


def test_a_follower_misses_and_repeats_nothing_through_a_kill_a_restart_and_a_stop(deck, background):
    deck.new("api")
    follower, printed = background("events", "--follow", "--json", "--after", "0")
    upsets = {
        "first": lambda: None,
        "killed": deck.kill_daemon,
        "restarted": lambda: deck.run("daemon", "restart"),
        "stopped": lambda: deck.run("daemon", "stop", "--force"),
    }
    for word, upset in upsets.items():
        upset()
        if word == "stopped":
            assert deck.run("daemon", "stop").stdout == "no daemon running\n", "the follower started one"
        deck.run("send", "api", f"@@say {word}@@", "--wait")
        deck.until(lambda: word in printed())  # noqa: B023
    deck.until(lambda: printed() == deck.run("events", "--after", "0", "--json").stdout)
    numbers = [json.loads(line)["seq"] for line in printed().splitlines()]
    assert numbers == list(range(1, len(numbers) + 1))
    follower.send_signal(signal.SIGINT)
    assert follower.wait(PATIENCE) == 130


def test_events_pages_through_a_long_journal_and_owns_up_to_a_gap(deck):
    assert deck.run("events").stdout == "" and not deck.state.exists()
    deck.start().run("daemon", "stop")
    with closing(sqlite3.connect(deck.state / "deck.db")) as database, database:
        rows = [(seq, f"two\nlines {seq}") for seq in range(1001, 12001)]
        database.executemany("INSERT INTO journal VALUES (?, 0, 'note', '', ?)", rows)
    assert len(deck.run("events").stdout.splitlines()) == 100
    ran = deck.run("events", "--after", "900")
    assert [int(line.split()[0]) for line in ran.stdout.splitlines()] == list(range(1001, 12001))
    assert ran.stderr == "warning: the 100 entries after 900 are no longer kept\n"
    assert deck.run("events", "--after", "12000").stdout == ""
    assert "ends at 12000" in deck.run("events", "--follow", "--after", "99999", check=False).stderr


def test_logs_prints_and_follows_the_daemons_log(deck, background):
    assert "no log yet" in deck.run("logs").stderr and not deck.state.exists()
    first = deck.start().daemon_pid()
    assert f"process {first}" in deck.run("logs").stdout
    _, printed = background("logs", "--follow")
    until(printed)
    deck.run("daemon", "restart")
    until(lambda: f"process {deck.daemon_pid()}" in printed(), printed)
    assert deck.run("logs", "--path").stdout == f"{deck.state}/daemon.log\n"


def test_watch_clears_the_screen_before_each_run_and_outlives_failures(background):
    watcher, printed = background("watch", "--interval", "1", "echo x >> runs; wc -l < runs >&2; false")
    until(lambda: "2\n" in printed(), printed)
    assert [each.strip() for each in printed().split("\x1b[H\x1b[2J")][:3] == ["", "1", "2"]
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait(PATIENCE) == 130


def test_exit_codes_are_as_the_manual_says(deck):
    deck.new("api", prompt="@@until never@@")
    cases = {
        ("tasks",): 0,
        ("read", "nobody"): 1,
        ("events", "--agent", "nobody", "--follow"): 1,
        ("ls", "--nonsense"): 2,
        ("send", "api", "hello", "--timeout", "1"): 2,
        ("wait", "api", "--timeout", "nan"): 2,
        ("wait", "api", "--timeout", "0.1"): 124,
        ("send", "api", "hello", "--wait", "--timeout", "0.1"): 124,
    }
    for arguments, code in cases.items():
        ran = deck.run(*arguments, check=False)
        assert ran.returncode == code, arguments
        assert code in (0, 2) or (ran.stderr.startswith("Error: ") and ran.stderr.count("\n") == 1)


def test_a_directory_that_has_gone_is_one_line(deck):
    script = 'mkdir gone && cd gone && rmdir ../gone && exec "$0" new'
    ran = subprocess.run(
        ["sh", "-c", script, DAD], env=deck.env, cwd=deck.project, capture_output=True, text=True
    )
    assert (ran.returncode, ran.stderr) == (1, "Error: the current directory has been removed\n")
