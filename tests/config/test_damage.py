"""However a file is mangled, dad reads it or says what is wrong, and an edit loses nothing else."""

import random
from contextlib import suppress
from importlib.resources import files

import pytest

from dad.config import schedules, settings, toml
from dad.errors import DadError
from dad.local import config
from dad.local import schedules as editing
from dad.local.project import validate

SCHEDULE = """\
# Note
[[scheduled_tasks]]
name = "{}"
cron = "0 9 * * MON"
working_dir = "w"
prompt = '''two
lines'''
[scheduled_tasks.issue_dispatch]
repo = "o/r"
"""
SETTINGS = 'delegate_retry_schedule_ms = [100, 200]\nnotify.command = "x"\n# Note\n[bell]\nenabled = true\n'
SLIPS = [*"[]{}=.,'\"\\#\n\r\t\0é", '"""', "[[", "]]", "\n[bell]\n", "a.b", "\nname = 1\n", "\nx = {y = 1}\n"]
ROUNDS = 100


def mangled(text):
    chance = random.Random(text)
    for _ in range(ROUNDS):
        lines = text.splitlines(keepends=True)
        lines.insert(chance.randrange(len(lines)), chance.choice([chance.choice(lines), ""]))
        result = "".join(lines)
        for _ in range(chance.randint(0, 2)):
            at = chance.randrange(len(result))
            result = result[:at] + chance.choice(["", *SLIPS]) + result[at + chance.choice([0, 1, 9]) :]
        yield result


def test_project_file(home):
    outcomes = set()
    for text in mangled(files("dad.local").joinpath("starter.toml").read_text()):
        (home / ".dot-agent-deck.toml").write_text(text)
        try:
            outcomes.add(bool(validate(str(home))))
        except toml.Problem as problem:
            assert 1 <= problem.line <= text.count("\n") + 1
            outcomes.add("refused")
    assert outcomes == {True, False, "refused"}


@pytest.mark.parametrize(
    ("name", "text", "load", "edit"),
    [
        ("config", SETTINGS, settings.load, lambda: config.change("bell.on_idle", "true")),
        ("config", SETTINGS, settings.load, lambda: config.change("entry_lock", "true")),
        (
            "schedules",
            SCHEDULE.format("a") * 2,
            schedules.load,
            lambda: editing.update("a", {"enabled": False}),
        ),
        (
            "schedules",
            SCHEDULE.format("a") + SCHEDULE.format("b"),
            schedules.load,
            lambda: editing.remove("a"),
        ),
    ],
    ids=["table key", "top key", "update", "remove"],
)
def test_edits(home, name, text, load, edit):
    file, edited = home / "config" / f"{name}.toml", 0
    for before in mangled(text):
        file.write_bytes(before.encode())
        with suppress(DadError):
            load()
        try:
            edit()
        except DadError:
            assert file.read_bytes() == before.encode()
        else:
            edited += 1
            assert toml.read(str(file)).data
            if "# Note\n" in before.partition("[[")[0]:  # One inside a removed entry goes with it.
                assert "# Note\n" in file.read_text()
    assert edited > ROUNDS / 10
