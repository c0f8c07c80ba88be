"""From words to commands."""

import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dad.web.actions.table import ACTIONS, Kind
from dad.web.voice import matching
from dad.web.voice.commands import COMMANDS
from dad.web.voice.scene import Place, Scene, Thing
from dad.web.voice.session import Voice
from tests.voice.phrases import AGENT, DASHBOARD, FORM, TUNING, listed, spell

MANY = Scene(Place.DASHBOARD, listed("agent", *(f"job {letter}" for letter in "bcdefghijklmnopqrstuvwxyz")))
TWINS = Scene(
    Place.DASHBOARD,
    (
        Thing("agent", "a", "coder", 1, "shop"),
        Thing("agent", "b", "coder", 2, "blog"),
        Thing("agent", "c", "settings", 3),
        Thing("agent", "d", "orchestrator-1", 4),
    ),
)
WRITTEN = [
    (MANY, "Number twenty-three.", "open_agent job x"),
    (MANY, "The twelfth", "open_agent job m"),
    (MANY, "23rd", "open_agent job x"),
    (MANY, "Agent for.", "open_agent job e"),
    (MANY, "for", ""),
    (MANY, "Agent 0", ""),
    (DASHBOARD, "Open the plannar.", "open_agent planner"),
    (DASHBOARD, "Open worker 8.", ""),
    (DASHBOARD, "Switch to real, hot, staging.", ""),
    (TWINS, "Open the coder.", "open_agent a or open_agent b"),
    (TWINS, "Stop the coder in blog.", "stop_agent b"),
    (TWINS, "Open settings.", "open_agent c or settings"),
    (TWINS, "One.", "open_agent a or open_agent d"),
    (TWINS, "Agent one.", "open_agent a"),
    (TWINS, "Open the agent.", "open_agent a or open_agent b or open_agent c or open_agent d"),
    (FORM, "Two.", "directory scratch or mode Review"),
    (FORM, "Five.", "directory vendor"),
    (FORM, "Folder 13.", "directory folder-13"),
    (FORM, "Set the command to ./run.sh.", "set_command ./run.sh"),
    (FORM, 'Make the command "NPM run dev".', "set_command npm run dev"),
    (FORM, "Set the command to bash and start it.", "set_command bash and start it"),
    (FORM, "Set the command to be", ""),
    (FORM, "Smart it.", ""),
    (AGENT, "Type: the word on", "dictate the word on"),
    (AGENT, "Type send it", "dictate send it"),
    (AGENT, "Tight run the tests.", ""),
    (AGENT, "Spend it.", ""),
    (DASHBOARD, "Type hello.", ""),
]


@pytest.mark.parametrize(
    ("scene", "said", "meant"), TUNING + WRITTEN, ids=[row[1] for row in TUNING + WRITTEN]
)
def test_what_words_mean(scene, said, meant):
    assert spell(matching.understand(said, scene)) == meant


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("Open settings.", "dictate Open settings."),
        ("Okay, type off.", "typing_off"),
        ("Mute.", "voice_off"),
        ("Go ahead.", "send"),
        ("Fix the tests. Go ahead.", "dictate Fix the tests. Go ahead."),
        ("What's the weather? Send it.", "dictate What's the weather? or send"),
        ("Tell the reviewer to send it", "dictate Tell the reviewer to send it"),
    ],
)
def test_typing_mode(said, meant):
    assert spell(matching.while_typing(said)) == meant


def test_a_miss_is_explained():
    assert "on an agent's page" in matching.explain("Type hello", DASHBOARD)
    assert "5 is a directory" in matching.explain("Mode five", FORM)
    assert "not on show" in matching.explain("Agent 40", DASHBOARD)


def test_answering_a_question():
    options = matching.understand("open the agent", TWINS)
    assert spell(matching.answer("The last one.", options)) == "open_agent d"
    assert spell(matching.answer("To.", options)) == "open_agent b"
    assert spell(matching.answer("Settings", options)) == "open_agent c"
    assert matching.answer("Never mind.", options) == matching.answer("Nine", options) == []
    assert matching.answer("Stop the coder", options) is None


def test_a_model_is_held_to_the_words_and_the_scene():
    said = "Could it maybe run ./check.sh, then stop?"
    assert spell(matching.checked("dictate", "RUN ./check.sh", said, AGENT)) == "dictate run ./check.sh"
    for id, value in [
        ("dictate", "check.sh"),
        ("dictate", "run it"),
        ("dictate", ""),
        ("start", ""),
        ("approve", ""),
    ]:
        assert matching.checked(id, value, said, AGENT) == []
    assert matching.checked("start", "", "use the command bash and go", FORM) == []
    assert (
        spell(matching.checked("open_agent", "coder", "whoever codes", TWINS))
        == "open_agent a or open_agent b"
    )


@given(
    st.sampled_from(["", "type ", "open ", "agent ", "set the prompt to "]), st.text(), st.sampled_from(Place)
)
def test_only_words_that_were_said_are_written(opening, rest, place):
    said = " ".join((opening + rest).split())
    for meaning in matching.understand(said, replace(AGENT, place=place)) + matching.while_typing(said):
        assert meaning.text in said or meaning.text in said.lower()


def test_every_command_is_wired_and_none_decides():
    for command in COMMANDS.values():
        if command.action:
            assert ACTIONS[command.action].kind is not Kind.DECIDE
            assert command.arguments.keys() <= ACTIONS[command.action].arguments.model_fields.keys()
        else:
            assert callable(getattr(Voice, command.id))


def test_the_dashboard_loads_nothing_of_voice_without_the_extra():
    script = """
import sys
sys.modules["faster_whisper"] = None
from dad.web import pages, server, voice
assert not voice.INSTALLED and not pages.PAGES["settings"].load
print([name for name in sys.modules if name.startswith(("dad.web.voice.", "numpy", "rapidfuzz", "keyring"))])
"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        == "[]\n"
    )
