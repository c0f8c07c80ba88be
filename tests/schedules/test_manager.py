import pytest

from tests.terminal import Terminal

BY_HAND = """\
# Mine
[[scheduled_tasks]]
name = "[/]old"
cron = "0 9 29 2 2"  # Leap Mondays
working_dir = "~/old"
command = "dad-scripted"
prompt = "@@say\\thello@@"
"""


@pytest.fixture
def terminal(deck):
    (deck.config / "config.toml").write_text('default_command = "dad-scripted"\n')
    (deck.config / "schedules.toml").write_text(BY_HAND)
    terminal = Terminal(deck.env, deck.project, size=(80, 24))
    terminal.see("Dashboard")
    terminal.press("s")
    terminal.see("[/]old", "idle", "one agent: dad-scripted")
    yield terminal
    terminal.close()


def test_add_run_pause_and_delete(deck, terminal):
    terminal.press("a")
    terminal.see("New Schedule")
    terminal.press("new", "Enter", "0 9 29 2 1-5")
    terminal.see("MON-FRI", "SUN-THU")
    terminal.press(*["Backspace"] * 3, "MON-FRI", "Ctrl+s")
    terminal.see("at 09:00, on day 29", "prompt is empty")
    terminal.press(*["Tab"] * 5, "@@say hi@@", "Ctrl+s")
    terminal.see("Saved schedule 'new'", "Prompt  @@say hi@@")
    terminal.press("r")
    terminal.see("Ran schedule 'new'", "live", "finished")
    assert (deck.prompts("new"), deck.agent("new")["dir"]) == (["@@say hi@@"], str(deck.project))
    terminal.press("t")
    terminal.see("disabled", "—")
    terminal.press("d")
    terminal.see("Delete 'new'")
    terminal.press("y")
    terminal.see("Deleted schedule 'new'", without=["disabled"])
    assert (deck.config / "schedules.toml").read_text().strip() == BY_HAND.strip()


def test_an_edit_writes_only_what_changed_and_is_not_lost_to_esc(deck, terminal):
    terminal.press("Enter")
    terminal.see("Edit Schedule", "Monday")
    terminal.press("Tab", "Asia/Tokyo", "Esc")
    terminal.see("Unsaved changes")
    terminal.press("Enter")
    terminal.see("Asia/Tokyo")
    terminal.press("Ctrl+s")
    terminal.see("Saved schedule")
    assert (deck.config / "schedules.toml").read_text() == BY_HAND + 'timezone = "Asia/Tokyo"\n'


def test_a_hand_edit_and_its_error_show_at_once(deck, terminal):
    (deck.config / "schedules.toml").write_text(BY_HAND + "enabled = false\nshpe = 1\n")
    terminal.see("disabled", "'shape'?")


def test_editing_with_an_agent_starts_one_and_shows_it(deck, terminal):
    terminal.press("E")
    terminal.see("edit [/]old")
    terminal.press("Enter", "Enter", "Enter")
    terminal.see("message-d-", without=["Schedules"])
    assert deck.agent("schedule")["command"] == "dad-scripted"
