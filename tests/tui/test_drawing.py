"""Cards, bars and layouts, without a terminal."""

from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dad.config.keybindings import Keymap
from dad.core.records import Agent, Attention, Message
from dad.core.runs import Run, Task
from dad.tmux.frame_layout import Layout
from dad.tui.board import Board
from dad.tui.card import COMPACT, LINES, LOOKS, NORMAL, ROWS, SPACIOUS, Card
from dad.tui.colours import Colours
from dad.tui.scene import Director, View
from dad.tui.spans import UNPRINTABLE, width

TABLES = {Agent: "agents", Run: "runs", Task: "tasks", Message: "messages", Attention: "attention"}
WORDS = st.lists(
    st.sampled_from(["word", " ", "日本語", "\x1b[2J", "\n", "[/]", "#[x]", "e\u0301", "🙂", "\u202e"])
)
TEXT = WORDS.map("".join)


def agent(id="1", **fields):
    return Agent(**{"id": id, "name": f"agent{id}", "dir": "/src/shop", "command": "x"} | fields)


def board_of(*records):
    board = Board()
    board.load([(TABLES[type(record)], record.id, asdict(record)) for record in records])
    return board


def card(*records, room=60, size=SPACIOUS):
    board = board_of(*records)
    return Card(board, board.agents["1"], 1, True, 1000, Keymap().keys).lines(room, size)


def plain(lines):
    return "\n".join("".join(text for text, _ in line) for line in lines)


@given(
    TEXT,
    TEXT,
    st.sampled_from(list(LOOKS)),
    st.integers(12, 90),
    st.sampled_from([SPACIOUS, COMPACT, ROWS, LINES]),
)
def test_any_text_fills_a_card_exactly_and_steers_nothing(name, text, status, room, size):
    texts = dict.fromkeys(("detail", "limits", "last_message", "model", "dir"), text)
    subject = agent(name=name, status=status, prompts=[text], tools=[text], badges={"a": text}, **texts)
    lines = card(subject, Message(id="m", to="1", text="", state="held", reason=text), room=room, size=size)
    assert {width(line) for line in lines} == {room}
    assert not UNPRINTABLE.search(plain(lines))
    assert plain(lines).count("\n") == len(lines) - 1


@pytest.mark.parametrize(("size", "prompts", "tools"), [(SPACIOUS, 3, 3), (NORMAL, 1, 3), (COMPACT, 1, 1)])
def test_densities(size, prompts, tools):
    shown = plain(card(agent(status="Working", prompts=["ask"] * 3, tools=["Bash ls"] * 3), size=size))
    assert (shown.count("ask"), shown.count("Bash")) == (prompts, tools)


def test_unknown_usage_is_not_zero():
    assert not {"$", "%"} & set(plain(card(agent())))
    assert "$0.00 · 12% ctx · 45k tok" in plain(card(agent(cost_usd=0, context_percent=12, tokens=45_100)))


def test_a_role_shows_its_task_and_for_how_long():
    task = Task(id="t", run="", role="coder", worker="1", sender="2", title="Fix it", delivered_at=700)
    [line] = (line for line in plain(card(agent(), task)).split("\n") if "Fix it" in line)
    assert line.endswith("5m │")


def test_the_agent_being_typed_into_outlasts_the_filter():
    board = board_of(agent("1", status="WaitingForInput"), agent("2", status="WaitingForInput"))
    board.filter = "needs"
    board.hold(typing=True)
    board.apply([("agents", "1", asdict(agent("1", status="Working")))])
    assert board.selected.id == "1"
    board.hold(typing=False)
    assert board.selected.id == "2"


@given(st.integers(40, 250), st.lists(TEXT, max_size=30), st.data())
def test_the_bars_fit_and_show_the_open_tab(columns, names, data):
    runs = [Run(id=f"r{at}", name=name, orchestration="", dir="") for at, name in enumerate(names)]
    board = board_of(agent(), Attention(id="a", kind="notice", title=""), *runs)
    board.tab = data.draw(st.sampled_from(list(board.index.tabs)))
    director = Director(board, View(), Keymap(), Colours.on("#000000"), (columns, 24))
    assert sum(width(piece.line) for piece in director.tabs()) == columns
    assert ("open_tab", board.tab) in [piece.click for piece in director.tabs()]
    assert sum(width(piece.line) for piece in director.buttons()) <= columns


@given(st.integers(80, 400), st.integers(8, 120), st.data())
def test_tiles_and_their_borders_cover_the_stage(columns, rows, data):
    layout = Layout(columns, rows, columns // 3, 1)
    layout = layout._replace(tiles=data.draw(st.integers(1, layout.capacity)))
    tiles, stage = [tile for row in layout.grid for tile in row], layout.stage
    assert len(tiles) == layout.tiles
    assert all(tile.width >= 10 and tile.height >= 3 for tile in tiles)
    assert sum((tile.width + 1) * (tile.height + 1) for tile in tiles) == (stage.width + 1) * (
        stage.height + 1
    )
