"""Every recording of a real agent, played back. The expected statuses follow from what each recording did."""

import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dad.agents.limits import reset_time
from dad.agents.registry import BUILT_IN, by_kind, recognise
from dad.agents.transcripts import Reader
from dad.core.events import Box, Screen
from dad.core.evidence import Doubt, weigh
from tests.agents.replay import IDLE, RECORDINGS, events, play, rows, screen, statuses

BY_EVENTS = {
    "Compacting Idle": """
        claude/compact codex/compact""",
    "Idle": """
        claude/clear claude/session-start-resume claude/session-start-startup pi/new""",
    "Idle Thinking Blocked": """
        claude/error-429-default-retries""",
    "Idle Thinking Error": """
        claude/error-500-default-retries""",
    "Idle Thinking Idle": """
        claude/idle-notification claude/trust-accepted-with-argv-prompt codex/clear codex/resume
        gemini/resume opencode/resume""",
    "Idle Thinking Idle Thinking Idle Thinking Idle": """
        claude/prompt-suggestion""",
    "Idle Thinking Working Thinking Idle": """
        opencode/launch-then-first-prompt pi/launch-then-first-prompt""",
    "Idle Thinking Working Waiting": """
        claude/auto-mode-check-unavailable claude/plan-approval-paste""",
    "Idle Thinking Working Waiting Thinking Idle": """
        gemini/launch-then-first-prompt""",
    "NoAgent": """
        claude/session-end-exit claude/session-end-hangup codex/quit gemini/quit pi/quit""",
    "Thinking Blocked": """
        claude/error-400-credit claude/error-400-spend-limit claude/error-429
        claude/error-429-long-retry-after opencode/error-quota pi/error-429 pi/error-quota""",
    "Thinking Error": """
        claude/error-400 claude/error-401 claude/error-404 claude/error-500 claude/error-529
        opencode/error-400 opencode/error-500 pi/error-400 pi/error-500""",
    "Thinking Idle": """
        claude/interrupt-before-output claude/interrupt-ctrl-c claude/interrupt-streaming
        claude/prompt-long-paste claude/queued-while-streaming codex/interrupt codex/queue
        opencode/compact opencode/inject-promptasync opencode/interrupt pi/inject-busy-followup
        pi/inject-busy-none pi/inject-idle pi/interrupt""",
    "Thinking Idle Thinking Idle": """
        gemini/submit-while-busy""",
    "Thinking Working Idle": """
        claude/interrupt-tool""",
    "Thinking Working Thinking Idle": """
        claude/mcp-tool claude/queued-during-tool claude/tool-failure claude/turn-with-tool
        codex/launch-then-first-prompt codex/sandbox-socket codex/second-pane-env codex/subagent
        codex/submit-while-busy opencode/subagent pi/submit-while-busy""",
    "Thinking Working Thinking Working Idle Thinking Idle": """
        claude/subagent""",
    "Thinking Working Thinking Working Waiting Idle Thinking Idle": """
        claude/subagent-permission-denied""",
    "Thinking Working Waiting": """
        codex/mcp-default""",
    "Thinking Working Waiting Idle": """
        claude/ask-user-question-esc claude/paste-into-permission-dialog claude/permission-deny-esc
        claude/permission-deny-no codex/permission-deny-escape""",
    "Thinking Working Waiting Thinking Idle": """
        claude/ask-user-question claude/ask-user-question-answered
        claude/paste-into-permission-dialog-second-enter claude/permission-approve
        claude/permission-approve-slow-tool claude/permission-hook-allow claude/permission-hook-deny
        codex/paste-during-permission codex/permission-approve gemini/paste-during-permission
        gemini/permission-approve""",
    "Thinking Working Waiting Working Idle": """
        opencode/permission-deny""",
    "Thinking Working Waiting Working Thinking Idle": """
        opencode/paste-during-permission opencode/permission-approve opencode/permission-reply-by-api
        opencode/question pi/extension-confirm-approve pi/extension-confirm-deny""",
}  # fmt: skip
EXPECTED = {name: shown for shown, names in BY_EVENTS.items() for name in names.split()}
# No event ends these turns. Codex's transcript does, at this row of the excerpts.
BY_TRANSCRIPT = {
    "codex/error-quota": (3, "Blocked"),
    "codex/error-429": (4, "Blocked"),
    "codex/error-400": (5, "Error"),
    "codex/error-500": (6, "Error"),
}
# Nor these. Gemini's transcript, which would make the 400 an Error, was not recorded; the real CLI tests that.
BY_SCREEN = {
    "gemini/interrupt": ("idle", "Thinking Idle"),
    "gemini/permission-deny": ("idle", "Thinking Working Waiting Working Idle"),
    "gemini/error-quota": ("quota-dialog", "Thinking Blocked"),
    "gemini/error-500": ("error-500", "Thinking"),
    "gemini/error-400": ("error-400", "Thinking Idle"),
}
NOT_EVENTS = {
    "claude/session-registry",
    "claude/status-line",
    "claude/transcript-excerpt",
    "codex/transcript-excerpts",
}


def test_no_recording_is_left_out():
    recorded = {f"{path.parent.name}/{path.stem}" for path in RECORDINGS.glob("*/*.jsonl")}
    assert recorded == {*EXPECTED, *BY_TRANSCRIPT, *BY_SCREEN, *NOT_EVENTS}


@pytest.mark.parametrize("name", EXPECTED)
def test_events_give_the_status(name):
    assert statuses(play(events(name))) == EXPECTED[name]


@pytest.mark.parametrize("name", EXPECTED)
def test_events_that_come_twice_count_once(name):
    once, twice = play(events(name))[-1], play(event for event in events(name) for _ in range(2))[-1]
    assert (twice.status, twice.turns, twice.tool_count) == (once.status, once.turns, once.tool_count)


@pytest.mark.parametrize("name", BY_TRANSCRIPT)
def test_a_transcript_ends_the_turn_that_it_names(name, tmp_path):
    lines = (RECORDINGS / "codex/transcript-excerpts.jsonl").read_text().splitlines(keepends=True)
    for row in (3, 4, 5, 6):
        (tmp_path / "rollout").write_text(lines[row])
        news = Reader(by_kind("codex"), str(tmp_path / "rollout")).news()
        own_row, status = BY_TRANSCRIPT[name]
        assert play([*events(name), *news])[-1].status == (status if row == own_row else "Thinking")


@pytest.mark.parametrize("name", BY_SCREEN)
def test_the_screen_ends_a_turn(name):
    gemini, cards, doubt = by_kind("gemini"), play(events(name)), Doubt()
    box = gemini.read_box(screen(f"gemini/{BY_SCREEN[name][0]}"))
    for second in range(1, 12):
        doubt, event = weigh(doubt, cards[-1], gemini.activity(cards[-1], box), box, second)
        cards += play([event] if event else [], cards[-1])
    assert statuses(cards) == BY_SCREEN[name][1]


def test_claudes_transcript_counts_a_reply_once_and_is_read_as_it_grows(tmp_path):
    whole = (RECORDINGS / "claude/transcript-excerpt.jsonl").read_bytes()
    path = tmp_path / "session.jsonl"
    reader = Reader(by_kind("claude"), str(path))
    assert reader.news() == []
    path.write_bytes(whole[: whole.index(b"\n") + 50])
    assert reader.news()[0].usage.tokens == 4250
    path.write_bytes(whole)
    interrupt, used = reader.news()
    assert interrupt.kind == "interrupt"
    assert (used.usage.tokens, used.usage.context, used.usage.model) == (8500, 4250, "claude-opus-5-6")
    assert used.usage.cost_usd == pytest.approx(0.12498)
    (tmp_path / "session/subagents").mkdir(parents=True)
    (tmp_path / "session/subagents/agent-1.jsonl").write_bytes(whole)
    [used] = reader.news()
    assert (used.usage.tokens, used.usage.context) == (17000, 4250)


@pytest.mark.parametrize(
    ("pid", "said", "meant"), [(1, "idle", "idle"), (1, "busy", "busy"), (2**22 + 1, "busy", "")]
)
def test_claudes_status_file_counts_while_its_process_lives(tmp_path, pid, said, meant):
    [state] = rows("claude/session-registry")
    (tmp_path / "sessions").mkdir()
    (tmp_path / "sessions/1.json").write_text(json.dumps(state | {"pid": pid, "status": said}))
    agent = replace(IDLE, session=state["sessionId"], transcript=str(tmp_path / "projects/p/s.jsonl"))
    assert by_kind("claude").activity(agent, Box("ready")) == meant
    assert by_kind("claude").activity(replace(agent, session="other"), Box("ready")) == ""


DRAFTS = {
    "claude/draft": "half typed",
    "claude/draft-cursor-at-start": "half typed",
    "claude/draft-multiline": "draft\nsecond",
    "claude/draft-pasted": "[Pasted text #1 +8 lines]",
    "claude/draft-scrolled": "\n".join(
        " ".join(f"word{n}" for n in range(first, min(first + 7, 105))) for first in range(64, 105, 7)
    ),
    "claude/draft-shell-mode": "!",
    "claude/interrupted-before-output": "early @@hang 20@@",
    "gemini/swallowed-enter": "swallowed enter",
    **{f"{kind}/draft": "a draft" for kind in ("codex", "opencode", "pi", "gemini")},
}
DIALOGS = r"permission|trust|dialog|question|approval|confirm|hooks-review$|unknown-hook"
BUSY = r"working|queued|retrying|gemini/error-500|opencode/error-(500|quota)"


@pytest.mark.parametrize(
    "name", sorted(f"{p.parts[-3]}/{p.stem}" for p in RECORDINGS.glob("*/screens/[!_]*"))
)
def test_screens(name):
    box = by_kind(name.partition("/")[0]).read_box(screen(name))
    if re.search(DIALOGS, name):
        assert box.state == "dialog"
        assert box.text
        assert box.over_draft == name.endswith(("with-draft", "after-paste"))
    elif name == "codex/hooks-review-after-enter":
        assert box == Box("absent")
    else:
        assert box == Box("busy" if re.search(BUSY, name) else "ready", DRAFTS.get(name, ""))


@pytest.mark.parametrize("title", ["", screen("codex/trust-folder").title])
def test_codex_is_not_ready_before_its_start_up_dialogs(title):
    untitled = replace(screen("codex/empty"), title=title)
    early = replace(untitled, rows=tuple(row for row in untitled.rows if "mock-model" not in row))
    assert [by_kind("codex").read_box(shown).state for shown in (early, untitled)] == ["absent", "ready"]


def test_devin_on_its_documented_payloads():
    tool = {"tool_name": "exec", "tool_input": {"command": "ls"}, "prompt_id": "p"}
    payloads = {
        "SessionStart": {},
        "UserPromptSubmit": {"prompt": "list", "prompt_id": "p"},
        "PreToolUse": tool,
        "PermissionRequest": tool,
        "PostToolUse": tool,
        "PostCompaction": {"prompt_id": "p"},
        "Stop": {"prompt_id": "p"},
        "SessionEnd": {},
    }
    translate = by_kind("devin").translate
    cards = play(
        e
        for name, more in payloads.items()
        for e in translate({"hook_event_name": name, "session_id": "s", **more})
    )
    assert statuses(cards) == "Idle Thinking Working Waiting Thinking Idle NoAgent"
    assert (cards[3].detail, cards[3].approvable) == ("ls", False)


ODD_VALUES = [None, 7, True, "", "text", [], [7], {}, {"type": 7}]


@pytest.mark.parametrize(
    "name", [name for name in EXPECTED if re.search("approve$|error-400$|question$", name)]
)
def test_a_field_of_another_type_is_no_crash(name):
    def variants(value):
        for key, inner in value.items() if isinstance(value, dict) else ():
            yield from ({**value, key: odd} for odd in [*ODD_VALUES, *variants(inner)])

    translate = by_kind(name.partition("/")[0]).translate
    for payload in (variant for row in rows(name) for variant in variants(row.get("payload"))):
        assert all(isinstance(card.detail, str) for card in play(translate(payload)))


ROWS = ["", "────", "▄▄▄", "▀▀▀", " ╹▀▀", " ┃", "❯", "› ", " >", "╭", "\x1b[2m", "\x1b[7mx", "esc to cancel"]


@given(st.lists(st.sampled_from(ROWS), min_size=1, max_size=6), st.integers(0, 5), st.booleans())
def test_a_half_drawn_screen_is_no_crash(drawn, row, visible):
    shown = Screen(tuple(drawn), "", (2, row % len(drawn)), visible)
    for adapter in BUILT_IN.values():
        assert adapter.read_box(shown).state in ("ready", "busy", "dialog", "absent")


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("claude --model opus", "claude"),
        ("/opt/bin/codex", "codex"),
        ("A=1 B='x y' opencode", "opencode"),
        ("env -u HOME -i C=3 pi", "pi"),
        ("bash -lc 'cd x && exec gemini'", "gemini"),
        ("source .env; devin", "devin"),
        ("devbox run claude", None),
        ("echo claude", None),
        ("claude 'unclosed", None),
        ("", None),
    ],
)
def test_recognition(command, kind):
    assert recognise(command) == BUILT_IN.get(kind)


@pytest.mark.parametrize(
    ("message", "moment"),
    [
        ("You've hit your limit · resets 5pm (Europe/Berlin)", "2027-01-02T16:00Z"),
        ("You've hit your limit · resets 3:30am (UTC)", "2027-01-03T03:30Z"),
        ("Weekly limit reached · resets Jan 7, 10am (America/New_York)", "2027-01-07T15:00Z"),
        ("You will regain access on 2099-01-01 at 00:00 UTC.", "2099-01-01T00:00Z"),
        ("buy more credits or try again at Jan 5th, 2027 1:44 PM.", "2027-01-05T13:44"),
        ("Rate limit. Try again in 1 hour 30 minutes.", "2027-01-02T13:30Z"),
        ("Your quota will reset after 2h5m0s.", "2027-01-02T14:05Z"),
        ("Credit balance is too low", None),
        ("Rate limited. Try again later.", None),
    ],
)
def test_reset_times(message, moment):
    expected = datetime.fromisoformat(moment).timestamp() if moment else 0
    assert reset_time(message, datetime(2027, 1, 2, 12, tzinfo=UTC)) == expected
