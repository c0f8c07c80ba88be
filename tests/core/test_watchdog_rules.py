from collections import Counter
from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dad.core import mailbox, watchdog
from dad.core.records import Agent, Status
from dad.core.runs import OWED, Task
from dad.core.watchdog import Patience

USUAL = Patience(quiet=None, waiting=30, stopped=30, resends=True)
WORKER = Agent(id="2", name="coder", dir="/", command="x", status="Working", since=1000, active_at=1000)
TASK = Task(
    id="d-00000000", run="r1", role="coder", worker="2", sender="1", title="", state="working", timeout=7200,
    created_at=1000, sent_at=1000, delivered_at=1000, heard=True,
)  # fmt: skip
UNHEARD = {"state": "sending", "heard": False, "delivered_at": 0}


@pytest.mark.parametrize(
    ("task", "worker", "patience", "expected"),
    [
        ({}, {}, {}, (8200, "timeout")),
        ({"timeout": 0}, {}, {}, (1000 + 7 * 86400, "expired")),
        ({"excused": 500}, {}, {}, (8700, "timeout")),
        ({"state": "superseded"}, {"status": "Idle"}, {}, (1000 + 7 * 86400, "expired")),
        ({}, {"status": "Idle", "since": 1100}, {}, (1130, "stopped")),
        ({}, {"status": "Idle", "background": True}, {}, (8200, "timeout")),
        ({}, {"status": "WaitingForInput", "request": "a"}, {}, (1030, "waiting")),
        ({}, {"status": "WaitingForInput", "request": "a"}, {"waiting": 0}, (8200, "timeout")),
        ({"waiting_told_at": 990}, {"status": "WaitingForInput", "request": "b"}, {}, (1110, "waiting")),
        (UNHEARD, {"status": "Idle"}, {"resends": False}, (1030, "quiet")),
        (UNHEARD, {"status": "Idle"}, {}, (8200, "timeout")),
        (UNHEARD | {"timeout": 0}, {"status": "Idle"}, {"resends": False}, (1000 + 7 * 86400, "expired")),
        (UNHEARD | {"timeout": 0}, {"status": "Idle"}, {"resends": False, "quiet": 5}, (1005, "quiet")),
        ({"heard": False}, {"status": "NoAgent", "active_at": 0}, {}, (1030, "quiet")),
    ],
)
def test_what_is_due_when(task, worker, patience, expected):
    found = watchdog.next_finding(
        replace(TASK, **task), replace(WORKER, **worker), False, False, replace(USUAL, **patience)
    )
    assert found == expected


@given(st.lists(st.tuples(st.sampled_from(get_args(Status)), st.sampled_from([1, 40, 9000])), max_size=30))
def test_each_report_fires_once_and_a_wait_once_per_question(history):
    task, now, fired = TASK, 1000, Counter()
    for number, (status, seconds) in enumerate(history):
        worker = replace(WORKER, status=status, since=now, request=str(number))
        now += seconds
        while (
            task.state in OWED and (due := watchdog.next_finding(task, worker, False, False, USUAL))[0] <= now
        ):
            fired[due[1], number if due[1] == "waiting" else None] += 1
            task = watchdog.after(task, due[1], worker, now)
    assert set(fired.values()) <= {1}


@pytest.mark.parametrize("finding", watchdog.REPORTS)
def test_every_report_opens_with_its_words_and_can_be_typed(finding):
    line = watchdog.report(replace(TASK, role="r" * 200), finding, WORKER, "screen\n" * 1000, 9000)
    assert line.startswith(watchdog.REPORTS[finding][0]) and "dot-agent-deck daemon report" in line
    assert mailbox.can_be_typed(f"{line} [delivery d-00000000]", by_person=False)


def test_the_time_out_report_says_when_the_worker_was_last_active():
    line = watchdog.report(TASK, "timeout", replace(WORKER, active_at=7900), "", 8200)
    assert "given the task 2 h ago and was last active 5 min ago" in line
