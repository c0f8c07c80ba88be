"""The status rules, on event orders that recordings do not hold."""

import json
from dataclasses import replace
from itertools import permutations
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dad.core.events import Box, Event, Kind, Usage
from dad.core.evidence import Doubt, weigh
from dad.core.status import step
from tests.agents.replay import IDLE, play, statuses


def event(kind, text="", **fields):
    return Event(kind, text, **{"session": "s", "turn": "t1", **fields})


def tool(kind, call, **fields):
    return event(kind, f"run {call}", tool="Bash", call=call, **fields)


def permission(call, **fields):
    return event("ask", f"run {call}", tool="Bash", approvable=True, **fields)


PROMPT, STOP = event("prompt", "go"), event("turn_end", "done")


def test_a_prompt_that_comes_after_its_turn_is_counted_but_starts_nothing():
    card = play([STOP, PROMPT])[-1]
    assert (card.status, card.turns, card.prompts) == ("Idle", 1, ("go",))


def test_the_end_of_an_earlier_turn_does_not_end_this_one():
    assert play([PROMPT, STOP, event("prompt", "more", turn="t2"), STOP])[-1].status == "Thinking"


@pytest.mark.parametrize(
    "order", list(permutations([tool(kind, call) for kind in ("tool_start", "tool_end") for call in "ab"]))
)
def test_parallel_tools_in_any_order(order):
    assert play([PROMPT, *order])[-1].status == "Thinking"


def test_a_tool_that_starts_after_an_interrupt_is_late():
    assert play([PROMPT, event("interrupt"), tool("tool_start", "a"), permission("a")])[-1].status == "Idle"


def test_a_turn_goes_on_when_another_hook_refuses_its_stop():
    cards = play([PROMPT, STOP, tool("tool_start", "a"), tool("tool_end", "a"), event("turn_end", "really")])
    assert statuses(cards) == "Thinking Idle Working Thinking Idle"
    assert cards[-1].last_message == "really"


def test_questions_outlast_other_tools_and_are_shown_in_turn():
    starts = [tool("tool_start", call) for call in "abc"]
    ends = [tool("tool_end", call) for call in "cab"]
    *_, first, second, none = play([PROMPT, *starts, permission("a"), permission("b"), *ends])
    assert [(card.status, card.detail) for card in (first, second, none)] == [
        ("WaitingForInput", "run a"),
        ("WaitingForInput", "run b"),
        ("Thinking", ""),
    ]
    assert first.request != second.request


def test_a_turn_can_end_with_work_in_the_background():
    helper = {"subagent": "helper"}
    cards = play(
        [
            PROMPT,
            event("turn_end", background=True),
            tool("tool_start", "a", **helper),
            permission("a", **helper),
            event("blocked", "limit", **helper),
            event("subagent_end", **helper),
        ]
    )
    assert statuses(cards) == "Thinking Idle Waiting Idle"
    assert cards[-1].background


NESTED = [
    event(kind, "inner", session="inner", turn="i") for kind in ("started", "prompt", "turn_end", "ended")
]


def test_an_agent_run_as_a_tool_changes_nothing():
    working = play([PROMPT, tool("tool_start", "a")])[-1]
    assert play(NESTED, working) == [working] * 4


def test_an_agent_run_from_shell_mode_gives_the_card_back():
    card = play([event("started", transcript="mine"), PROMPT, STOP, *NESTED])[-1]
    assert (card.status, card.session, card.transcript, card.turns) == ("Idle", "s", "mine", 1)


def test_a_resume_by_hand_is_followed_even_with_work_in_the_background():
    resumed = event("started", session="older", origin="resume")
    card = play([PROMPT, event("turn_end", background=True), event("leaving"), resumed])[-1]
    assert (card.status, card.session, card.turns, card.background) == ("Idle", "older", 1, False)


def test_clear_begins_an_empty_conversation():
    used = event("usage", usage=Usage("m", 500, 250), window=1000)
    *_, before, after = play([PROMPT, STOP, used, event("started", session="new", origin="clear")])
    assert (before.tokens, before.context_percent, before.cost_usd) == (500, 25, None)
    assert (after.status, after.session, after.turns, after.tokens) == ("Idle", "new", 0, None)


def test_blocked_stays_until_the_agent_works_again():
    cards = play(
        [
            PROMPT,
            event("blocked", "limit", resets_at=99, turn=""),
            event("turn_end", turn=""),
            event("prompt", turn="t2"),
        ]
    )
    assert [(card.status, card.resets_at) for card in cards[1:]] == [
        ("Blocked", 99),
        ("Blocked", 99),
        ("Thinking", 0),
    ]


def test_compaction_within_a_turn_returns_to_it():
    assert (
        statuses(play([PROMPT, event("compact_start"), event("compact_end")]))
        == "Thinking Compacting Thinking"
    )


def test_text_on_a_card_is_one_short_printable_line():
    [shown] = play([event("prompt", "a\x1b[2J\nb" + "x" * 9999)])[-1].prompts
    assert shown.startswith("a [2J b")
    assert len(shown) == 200


def conclusions(agent, *activities):
    """What one look a second concludes."""
    doubt, found = Doubt(), []
    for second, activity in enumerate(activities, 1):
        doubt, missing = weigh(doubt, agent, activity, Box("ready"), agent.active_at + second)
        found.append(missing and missing.kind)
    return found


def test_a_dialog_that_is_not_drawn_yet_has_not_been_answered():
    asking = play([PROMPT, permission("a")])[-1]
    assert conclusions(asking, "busy", "busy", "waiting", "busy", "busy") == [*[None] * 4, "answered"]


def test_a_screen_that_flickers_or_cannot_be_read_ends_no_turn():
    assert not any(conclusions(play([PROMPT])[-1], "idle", "idle", "busy", "idle", "idle", *[""] * 9))


def test_a_queued_prompt_starts_a_turn_with_no_event():
    assert conclusions(play([PROMPT, STOP])[-1], "busy", "busy", "busy")[-1] == "busy"


ANY_EVENT = st.builds(
    Event,
    kind=st.sampled_from([kind for kind in get_args(Kind) if kind != "usage"]),
    **{
        name: st.sampled_from(["", "a", "b"])
        for name in ("text", "session", "tool", "subagent", "turn", "call")
    },
    approvable=st.booleans(),
    background=st.booleans(),
    usage=st.none(),
    origin=st.just(""),
    source=st.just("hook"),
    window=st.just(0),
    resets_at=st.just(0),
)


@given(st.lists(ANY_EVENT, max_size=30))
def test_whatever_came_before_the_next_turn_shows_rightly(history):
    agent = IDLE
    for now, each in enumerate(history):
        before = json.dumps(agent.tracking)
        moved = step(agent, each, now) or agent
        assert json.dumps(agent.tracking) == before
        assert bool(moved.request) == (moved.status == "WaitingForInput")
        agent = replace(moved, tracking=json.loads(json.dumps(moved.tracking)))
    card = play([event(kind, session="", turn="last") for kind in ("prompt", "turn_end")], agent)[-1]
    assert (card.status, card.tool, card.detail) == ("Idle", "", "")
