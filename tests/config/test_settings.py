from functools import reduce

import pytest

from dad.config import settings
from dad.errors import DadError
from dad.local import config


@pytest.fixture
def file(home):
    return home / "config" / "config.toml"


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("draft_defer_cap_ms", "0", 0),
        ("draft_defer_cap_ms", "999999999", 600_000),
        ("draft_defer_cap_ms", "-1", 7),
        ("draft_defer_cap_ms", "soon", 7),
        ("ssh_probe_timeout_secs", "0", 1),
        ("delegate_no_event_window_ms", "90000", 30_000),
        ("delegate_retry_schedule_ms", "5, 1000,999999", [100, 1000, 300_000]),
        ("delegate_retry_schedule_ms", ",".join(["200"] * 9), [200] * 8),
        ("delegate_retry_schedule_ms", "", []),
        ("delegate_retry_schedule_ms", "0", []),
        ("delegate_retry_schedule_ms", "100,x", [20_000, 40_000, 80_000]),
        ("hook_provenance", "WARN", "warn"),
        ("hook_provenance", "off", "enforce"),
        ("experimental", "TRUE", True),
        ("bell.enabled", "0", False),
    ],
)
def test_a_variable_wins_over_the_file_unless_it_is_nonsense(file, monkeypatch, key, text, value):
    file.write_text("draft_defer_cap_ms = 7\n")
    monkeypatch.setenv(settings.variable(key), text)
    assert reduce(getattr, key.split("."), settings.load()) == value


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('\n[bell]\nenabled = "no"\n', ":3: enabled must be true or false"),
        ("draft_defer_cap_ms = 700000\n", ":1: draft_defer_cap_ms must be at most 600000"),
        ("bell = false\n", ":1: bell must be a table"),
        ('default_dir = "src"\n', ":1: Invalid default_dir"),
    ],
)
def test_a_bad_value_names_its_line_and_the_fix(file, text, error):
    file.write_text(text)
    with pytest.raises(DadError, match=f"config.toml{error}"):
        settings.load()


def test_set_changes_only_what_was_asked(file):
    file.write_text(
        '# Mine\nforeign = 1\n\n[bell]\nenabled = true  # loud\n\n# Phone\n[notify]\ncommand = "x"\n'
    )
    config.change("bell.enabled", "false")
    config.change("bell.on_idle", "true")
    config.change("default_command", 'claude "a b"')
    config.change("notify.command", None)
    assert file.read_text() == (
        '# Mine\nforeign = 1\ndefault_command = "claude \\"a b\\""\n\n'
        "[bell]\nenabled = false  # loud\non_idle = true\n\n# Phone\n[notify]\n"
    )


@pytest.mark.parametrize("before", ["bell.enabled = true\n", "bell = { enabled = true }\n", "", "[x]\ny = 1"])
def test_set_works_in_any_layout(file, before):
    file.write_text(before)
    config.change("bell.on_idle", "true")
    config.change("entry_lock", "true")
    loaded = settings.load()
    assert (loaded.bell.on_idle, loaded.entry_lock) == (True, True)


def test_a_new_top_level_key_does_not_part_a_table_from_its_comment(file):
    file.write_text("# About the bell\n[bell]\nenabled = true\n")
    config.change("entry_lock", "true")
    assert "# About the bell\n[bell]" in file.read_text()


def test_what_get_prints_can_be_set(file):
    for row in config.listing(settings.read()):
        config.change(row["key"], config.spell(row["value"]))
    assert settings.load() == settings.Settings()


@pytest.mark.parametrize(
    ("key", "text", "error"),
    [
        ("bell.enable", "true", "Unknown config key: bell.enable; did you mean 'bell.enabled'"),
        ("bell.enabled", "yes", "must be true or false"),
        ("default_dir", "src", 'Invalid default_dir: "src" is not an absolute path'),
        ("reuse_debounce_ms", "-1", "must be at least 0"),
        ("hook_provenance", "off", "must be 'enforce' or 'warn'"),
    ],
)
def test_set_refuses_a_bad_value(file, key, text, error):
    with pytest.raises(DadError, match=error):
        config.change(key, text)
    assert not file.exists()
