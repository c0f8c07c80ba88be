import os
import shutil

import pytest

from tests.harness import TEAM

ENTRY = '[[scheduled_tasks]]\nname = "{}"\ncron = "{}"\nworking_dir = "w"\ncommand = "x"\nprompt = "x"\n'


def value(deck, key):
    return next((each["value"] for each in deck.table("values") if each["id"] == key), None)


def problems(deck):
    return "\n".join(item["text"] for item in deck.table("attention") if item["id"].startswith("file:"))


def see_command(deck, command):
    deck.until(lambda: value(deck, "settings")["default_command"] == command)


def setting(command):
    return f'default_command = "{command}"\n'


def test_settings_apply_however_the_file_is_saved(deck):
    file, dotfiles = deck.config / "config.toml", deck.home / "dotfiles"
    deck.config.rmdir()
    deck.start()

    def save_by_rename(path, command):
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".tmp").write_text(setting(command))
        path.with_suffix(".tmp").rename(path)

    save_by_rename(file, "created with its directory")
    see_command(deck, "created with its directory")
    file.write_text(setting("in place"))
    see_command(deck, "in place")
    save_by_rename(dotfiles / "config.toml", "linked")
    file.unlink()
    file.symlink_to(os.path.relpath(dotfiles / "config.toml", deck.config))
    see_command(deck, "linked")
    save_by_rename(dotfiles / "config.toml", "renamed behind the link")
    see_command(deck, "renamed behind the link")
    shutil.rmtree(deck.config)
    see_command(deck, "")
    deck.config.symlink_to(dotfiles)
    see_command(deck, "renamed behind the link")
    deck.run("config", "set", "default_command", "behind a linked directory")
    see_command(deck, "behind a linked directory")


def test_a_broken_edit_keeps_the_last_good_settings_even_across_a_restart(deck):
    file = deck.config / "config.toml"
    file.write_text(setting("good"))
    see_command(deck.start(), "good")
    file.write_text("\ndefault_command = bad\n")
    assert "config.toml:2: not valid TOML" in deck.until(lambda: problems(deck))
    deck.kill_daemon()
    assert value(deck, "settings")["default_command"] == "good"
    file.write_text(setting("mended") + "entry_lok = true\n")
    deck.until(lambda: "config.toml:2: unknown key 'entry_lok'" in problems(deck))
    see_command(deck, "mended")
    file.write_text("")
    deck.until(lambda: not problems(deck))


def test_clients_hear_when_the_keybindings_change(deck):
    deck.start().until(lambda: value(deck, "keybindings") == "")
    (deck.config / "keybindings.toml").write_text('[dashboard]\nhelp = "Hyper+h"\n')
    deck.until(lambda: value(deck, "keybindings") and "'Hyper+h' is not a key" in problems(deck))


@pytest.mark.parametrize("broken", [ENTRY.format("a", "oops"), "[[scheduled_tasks]\n"], ids=["entry", "file"])
def test_a_broken_schedule_keeps_its_last_good_timetable(deck, broken):
    def timetables():
        return {row["name"]: row["when"][:8] for row in deck.call("schedule.list")["schedules"]}

    file = deck.start().config / "schedules.toml"
    file.write_text(ENTRY.format("a", "0 9 29 2 *"))
    deck.until(lambda: timetables() == {"a": "at 09:00"})
    file.write_text(broken)
    assert "schedules.toml:" in deck.until(lambda: problems(deck))
    assert timetables() == {"a": "at 09:00"}
    file.write_text(ENTRY.format("b", "0 10 29 2 *"))
    deck.until(lambda: timetables() == {"b": "at 10:00"} and not problems(deck))


def test_a_broken_schedule_can_still_be_paused(deck):
    file = deck.start().config / "schedules.toml"
    file.write_text(ENTRY.format("a", "0 9 29 2 *"))
    assert deck.call("schedule.reload")["registered"] == ["a"]
    file.write_text(ENTRY.format("a", "oops"))
    assert "skipped malformed entry" in deck.run("schedule", "disable", "--name", "a").stderr
    assert deck.call("schedule.reload")["registered"] == []


def test_a_running_teams_project_file_is_watched(deck):
    run = deck.up()
    file = deck.project / ".dot-agent-deck.toml"
    file.write_text(TEAM + "[features]\nexperimental = true\n")
    deck.until(lambda: value(deck, "settings")["entry_lock"])
    file.write_text("oops\n" + TEAM)
    assert ".dot-agent-deck.toml:1: not valid TOML" in deck.until(lambda: problems(deck))
    deck.run_as("orchestrator", "delegate", "--to", "reviewer", "--task", "by the last good roles")
    deck.run("close", run)
    deck.until(lambda: not problems(deck) and not value(deck, "settings")["entry_lock"])
