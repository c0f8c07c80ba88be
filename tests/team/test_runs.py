"""Whole runs, with real panes in the real sandbox."""

from pathlib import Path

from tests.team.crew import INTAKE, SUMMARY, hand, steps


def test_a_standard_task_goes_through_every_phase_and_is_pushed(deck, crew):
    crew.configure(
        'instructions = "Sign every commit."\n[[team.roles]]\nname = "security"\nareas = ["api"]\n'
    )
    lesson = {"text": "Greetings live in greeting.txt", "evidence": "ls"}
    crew.script(
        intake=hand(
            {**INTAKE, "scope": "standard", "areas": ["api", "docs"], "open_items": ["Which language?"]}
        ),
        summary=hand({**SUMMARY, "lessons": [lesson]}),
    )
    ran = deck.run("team", "-d", "Say hello", "--wait")
    run = crew.end(ran.stdout.split()[0])
    assert steps(run) == [
        "intake:lead", "plan:lead", "build:developer", "checks:dad", "audit:architect", "review:lead", "review:qa",
        "review:tester", "review:docs", "review:security", "summary:lead",
    ]  # fmt: skip
    assert crew.published == {"team/say-hello": run["approved"]}
    assert crew.git("show", "team/say-hello:greeting.txt") == "hello"
    assert crew.git("status", "--porcelain") == crew.git("status", "--porcelain", at=run["dir"]) == ""
    [brief] = crew.briefs(run, "review-security")
    assert "Sign every commit." in brief and "o1: Which language?" in brief
    assert "Pushed: origin/team/say-hello" in ran.stdout and "Still open: Which language?" in ran.stdout

    [board] = deck.table("agents")
    assert (board["badges"]["phase"], board["badges"]["gates"]) == (
        "SUMMARY · done",
        "✓ checks  ✓ audit  ✓ review",
    )
    deck.until(lambda: "SUMMARY · done" in deck.screen(board["id"]))
    assert [(each["phase"], each["status"]) for each in deck.json("runs")] == [("SUMMARY", "done")]
    assert [each["state"] for each in deck.json("team", "lessons")] == ["active"]

    deck.run("runs", "archive", "say-hello")
    deck.until(lambda: not Path(run["dir"]).exists())
    assert deck.json("runs") == [] and deck.json("runs", "--all")[0]["outcomes"] == run["outcomes"]
    deck.run("runs", "delete", run["id"])
    assert deck.json("runs", "--all") == [] and crew.git("rev-parse", "team/say-hello") == run["approved"]

    crew.hold("intake")
    second = crew.at(crew.start(), "intake")
    assert second["branch"] == "team/say-hello-2"
    assert lesson["text"] in crew.briefs(second, "intake")[0]
