import pytest

from dad.config import schedules
from dad.errors import DadError
from dad.local import schedules as editing

FIELDS = {"name": "new", "cron": "0 9 * * MON", "working_dir": "~/w", "command": "claude", "prompt": "Go"}


def entry(name, **changes):
    fields = FIELDS | {"name": name} | changes
    return "[[scheduled_tasks]]\n" + "".join(f'{key} = "{value}"\n' for key, value in fields.items())


ISSUES = '[scheduled_tasks.issue_dispatch]\nrepo = "o/r"\n'
A, B, C = entry("a", foreign="kept"), entry("b") + ISSUES, entry("c", cron="nonsense")
BY_HAND = f"# Top\n{A}\n# About b\n{B}\n# About c\n{C}# End\n"


@pytest.fixture
def file(home):
    path = home / "config" / "schedules.toml"
    path.write_text(BY_HAND)
    return path


def test_one_bad_entry_is_reported_and_the_rest_load(file):
    file.write_text(BY_HAND + entry("a"))
    loaded = schedules.load()
    assert list(loaded.schedules) == ["a", "b"]
    assert [(each.line, each.error) for each in loaded.problems] == [(23, True), (29, True), (8, False)]


def test_add_keeps_comments_unknown_keys_and_broken_entries(file):
    editing.add(FIELDS)
    assert file.read_text() == f"{BY_HAND}\n{entry('new')}"
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "text"), [("a", A), ("b", B), ("c", C)])
def test_remove_takes_only_the_entry(file, name, text):
    editing.remove(name)
    assert file.read_text() == BY_HAND.replace(text, "")


def test_removing_the_only_entry_keeps_the_comments_round_it(file):
    file.write_text(f"# Top\n{A}# Other\n[other]\nx = 1\n")
    editing.remove("a")
    assert file.read_text() == "# Top\n# Other\n[other]\nx = 1\n"


def test_a_new_key_lands_in_its_entry_above_the_next_comment(file):
    for name in "abc":
        editing.update(name, {"enabled": False})
    text = file.read_text()
    assert 'foreign = "kept"\nenabled = false\n\n# About b\n' in text
    assert 'repo = "o/r"\n\n# About c\n' in text
    assert text.endswith("enabled = false\n# End\n")
    assert not schedules.load().schedules["b"].enabled


def test_update_can_mend_a_broken_entry_and_clear_a_key(file):
    editing.update("c", {"cron": "@daily", "shape": "single"})
    editing.update("c", {"shape": ""})
    assert file.read_text() == BY_HAND.replace("nonsense", "@daily")


def test_a_files_numeric_weekday_stands_until_it_is_retyped(file):
    file.write_text(entry("a", cron="0 9 * * 1-5"))
    editing.update("a", {"cron": "0 9 * * 1-5", "prompt": "Other"})
    assert schedules.load().schedules["a"].words == "at 09:00, Sunday to Thursday"
    with pytest.raises(DadError, match=r"MON-FRI .* or SUN-THU"):
        editing.update("a", {"cron": "0 8 * * 1-5"})


@pytest.mark.parametrize(
    "before", ["", "scheduled_tasks = []", "scheduled_tasks = [{ name = 'x' }]", A.rstrip()]
)
def test_add_works_in_any_layout(file, before):
    file.write_text(before)
    editing.add(FIELDS | {"issue_dispatch": {"repo": "o/r"}})
    editing.add(FIELDS | {"name": "next"})
    editing.update("new", {"enabled": False})
    editing.remove("next")
    new = schedules.load().schedules["new"]
    assert (new.issue_dispatch.repo, new.enabled) == ("o/r", False)


@pytest.mark.parametrize(
    "prompt",
    ['a\n"""\nb"', "a\\\n  b\\", "\nfirst", "a\r\nb", "\x1b[31m\n日本語 '''\n", 'x\ny""""""', "a\u2028b"],
)
def test_any_prompt_comes_back_as_it_was_given(file, prompt):
    editing.add(FIELDS | {"prompt": prompt})
    editing.update("a", {"prompt": prompt})
    assert [schedules.load().schedules[name].prompt for name in ("a", "new")] == [prompt, prompt]


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"name": "c"}, 'a schedule named "c" already exists'),
        ({"name": "two\nlines"}, "name must be one line"),
        ({"prompt": " "}, "prompt is empty"),
        ({"prompt": "bad \udcff byte"}, "not valid UTF-8"),
        ({"command": ""}, "command is required"),
        ({"cron": "0 0 31 4 *"}, "can never fire"),
        ({"cron": "0 0 0 1 1 * 2001"}, "can never fire"),
        ({"shape": "orchestration:"}, "must be single, orchestration or"),
        ({"timezone": "europe/berln"}, "did you mean 'Europe/Berlin'"),
        ({"timezone": "../x"}, "unknown timezone"),
        ({"issue_dispatch": {"repo": "-x/y"}}, "must be owner/name"),
        ({"issue_dispatch": {"repo": "x/y", "label": "--web"}}, "must not start with -"),
        ({"issue_dispatch": {"repo": "x/y"}, "shape": "single"}, "cannot be combined"),
    ],
)
def test_refusals_leave_the_file_alone(file, changes, error):
    with pytest.raises(DadError, match=error):
        editing.add(FIELDS | changes)
    assert file.read_text() == BY_HAND


@pytest.mark.parametrize("written", ["~/w", "w", "$HOME/w", "${HOME}/$UNSET_VARIABLE/w"])
def test_the_working_directory_is_expanded(home, written):
    assert editing.check(FIELDS | {"working_dir": written}).directory == str(home / "w")
