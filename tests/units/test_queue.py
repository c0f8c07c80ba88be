from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dad.core import queue
from dad.core.units import HOLDS_A_SLOT, STOPPED, SUCCEEDED, Unit, clean_name
from dad.errors import DadError


def unit(name, *after, **fields):
    return Unit(id=name, name=name, project="/app", after=after, **fields)


def advance(*units, cap=1):
    known = {each.id: each for each in units}
    return known | {each.id: each for each in queue.advance(units, known.get, lambda _: cap)}


def test_a_waiting_unit_does_not_block_those_behind_it():
    now = advance(unit("a", state="running"), unit("b", "a"), unit("c"), unit("d"), cap=2)
    assert [now[name].state for name in "bcd"] == ["queued", "preparing", "queued"]
    assert (now["b"].reason, now["d"].reason) == ("waits for a", "waits for a free slot (the cap is 2)")


def test_a_failure_holds_the_whole_chain_until_it_is_mended():
    now = advance(unit("a", state="failed"), unit("b", "a"), unit("c", "b"))
    assert (now["b"].reason, now["c"].reason) == ("held because a failed", "held because b is held")
    now = advance(replace(now["a"], state="done"), now["b"], now["c"])
    assert (now["b"].state, now["c"].reason, now["c"].held) == ("preparing", "waits for b", False)


def test_pools_have_their_own_caps():
    now = advance(unit("a", state="running"), unit("b", pool="team"), unit("c", pool=""), unit("d"))
    assert [now[name].state for name in "bcd"] == ["preparing", "preparing", "queued"]


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.data(), st.integers(1, 4), st.integers(1, 12))
def test_any_queue_drains_within_its_cap_and_in_order(data, cap, size):
    names = [str(number) for number in range(size)]
    now = {
        name: unit(name, *(other for other in names[:index] if data.draw(st.integers(0, 3)) == 0))
        for index, name in enumerate(names)
    }
    while True:
        now = advance(*now.values(), cap=cap)
        running = [each for each in now.values() if each.state in HOLDS_A_SLOT]
        assert len(running) <= cap
        assert all(now[other].state in SUCCEEDED for each in running for other in each.after)
        if not running:
            break
        ending = data.draw(st.sampled_from(running))
        now[ending.id] = replace(ending, state=data.draw(st.sampled_from(["done", "done", "failed"])))
    for each in now.values():
        doomed = any(now[other].state in STOPPED or now[other].held for other in each.after)
        assert (each.state == "queued") == each.held == doomed


def test_names_are_cleaned():
    assert clean_name("fix: ../a b") == "fix-----a-b"
    for name in ("", " ", "../..", "x" * 81):
        with pytest.raises(DadError):
            clean_name(name)
