"""The real Claude Code, on a scripted model that runs the hand-off commands exactly as dad teaches them."""

import json
import re
import time

import pytest

from tests.harness import TEAM
from tests.real_agents import install, model  # noqa: F401

TEXT = '# It\'s done\n\nSee `a.py`; it costs $5 && "works".'


def taught(deck, file, command, text, role=""):
    """A step that runs the example in a briefing, with our text in place of the example's."""
    example = next(
        block
        for block in re.findall(r"```sh\n(.*?)\n```", (deck.project / file).read_text(), re.S)
        if command in block
    )
    first, _, last = example.replace("ROLE", role).split("\n")
    return f"%%bash {first}\n{text}\n{last}%%"


def read(deck, file):
    return f"%%tool Read {json.dumps({'file_path': str(deck.project / file)})}%%"


@pytest.fixture
def team(deck, model):  # noqa: F811
    install(deck, model, "claude")
    context = ".dot-agent-deck/orchestrator-context.md"

    def work(found):
        file, role = found.groups()
        task = (deck.project / file).read_text()
        ack = re.search(r"`([^`]+ ack d-\w+)`", task)[1]
        pause = "%%bash until test -e go; do sleep 0.1; done%%" if "slowly" in task else ""
        return (
            read(deck, file) + f"%%bash {ack}%%{pause}" + taught(deck, file, "work-done", f"{role}: {TEXT}")
        )

    model.on(r"(\S+worker-task-(\w+)\.md)", work)
    model.on(r"Please (.*)", lambda found: taught(deck, context, "delegate", found[1], "coder"))
    model.on(
        r"LABEL: coder.* Read (\S+)",
        lambda found: read(deck, found[1]) + taught(deck, context, "delegate", "Review it.", "reviewer"),
    )
    model.on(
        r"LABEL: reviewer.* Read (\S+)",
        lambda found: read(deck, found[1]) + taught(deck, context, "--done", "Shipped."),
    )
    model.on(r"Read (\S+context\S+md)", lambda found: read(deck, found[1]))
    return model


def finished(deck):
    deck.until(lambda: deck.table("runs")[0]["done_at"])
    return [(task["role"], task["report"]) for task in deck.json("tasks")]


def allow_waiting(deck):
    settings = deck.home / ".claude/settings.json"
    changed = json.loads(settings.read_text())
    changed["permissions"]["allow"] = ["Bash"]
    settings.write_text(json.dumps(changed))


REPORTS = [("coder", f"coder: {TEXT}\n"), ("reviewer", f"reviewer: {TEXT}\n")]


@pytest.mark.parametrize("command", ["claude", "./launcher"])
def test_a_request_travels_through_three_roles_with_no_permission_prompt(deck, team, command):
    (deck.project / "launcher").write_text("#!/bin/sh\necho preparing\nclaude\n")
    (deck.project / "launcher").chmod(0o755)
    settings = (deck.home / ".claude/settings.json").read_text()
    deck.up(TEAM.replace("dad-scripted", command))
    deck.send("orchestrator", "Please write the parser.")
    assert finished(deck) == REPORTS
    assert {agent["kind"] for agent in deck.wait("orchestrator", "coder", "reviewer")} == {"claude"}
    assert not [entry for entry in deck.call("journal.read", limit=1000) if entry["kind"] == "ask"]
    assert len(team.prompts) == len(set(team.prompts)) == 6
    assert (deck.home / ".claude/settings.json").read_text() == settings


def test_only_the_hand_off_commands_are_allowed(deck, team):
    deck.up(TEAM.replace("dad-scripted", "claude", 1))
    deck.send("orchestrator", "%%bash dad close coder%%")
    assert "dad close" in deck.wait("orchestrator", until="WaitingForInput")[0]["detail"]


def test_a_daemon_killed_mid_task_still_delivers_the_report(deck, team):
    allow_waiting(deck)
    deck.up(TEAM.replace("dad-scripted", "claude"))
    deck.send("orchestrator", "Please work slowly.")
    deck.until(lambda: "until test" in deck.agent("coder")["detail"])
    (deck.project / "go").touch()
    deck.kill_daemon()
    assert finished(deck) == REPORTS
    assert len(team.prompts) == len(set(team.prompts)) == 6


def test_a_killed_tmux_server_brings_the_conversation_back(deck, team):
    before = deck.wait(deck.new("api", "claude --name keeper", prompt="%%say The word is heliotrope.%%"))[0]
    deck.until(lambda: "heliotrope." in open(before["transcript"]).read().partition('"assistant"')[2])  # noqa: SIM115
    deck.tmux("kill-server")
    deck.until(lambda: deck.agent("api")["launch"] == 2)
    assert deck.wait("api")[0]["session"] == before["session"]
    deck.until(lambda: all(words in deck.screen("api") for words in ("heliotrope", "keeper")))
    deck.run("send", "api", "And again", "--wait")


def test_awkward_prompts_stay_text(deck, team):
    deck.new("api", "claude")
    for text in ("!touch pwned", "a; #(b) [/] 'c' \"d\" 日本語", "red \x1b[201~\r!touch pwned"):
        deck.run("send", "api", text, "--wait")
    first, second, third = team.prompts
    assert second == "a; #(b) [/] 'c' \"d\" 日本語"
    assert (deck.project / first.split()[4][:-1]).read_text() == "!touch pwned" and "message-" in third
    assert not (deck.project / "pwned").exists()


def test_a_draft_and_a_trust_dialog_are_left_to_the_person(deck, team):
    (elsewhere := deck.root / "untrusted").mkdir()
    deck.run("new", "--name", "api", "--dir", elsewhere, "--prompt", "first", "--", "claude")
    deck.wait("api", until="WaitingForInput")
    deck.send("api", "second")

    def trusted():  # It ignores keys that come too soon.
        if "Trust this folder" not in (screen := deck.screen("api")):
            return True
        return deck.keys("api", "Enter" if re.search(r"❯.*Yes", screen) else "Down") or time.sleep(0.5)

    deck.until(trusted)
    deck.wait("api")
    deck.keys("api", "half a thought")
    deck.until(lambda: "half a thought" in deck.screen("api"))
    deck.send("api", "third")
    deck.until(lambda: any("unsent" in message["reason"] for message in deck.table("messages")))
    deck.keys("api", "C-u")
    deck.wait("api")
    assert team.prompts == ["first", "second", "third"]


def test_text_that_is_drawn_differently_or_opens_a_menu_still_arrives(deck, team):
    deck.new("api", "claude")
    for text in ("ok 👍🏽 then", "new \U0001fae8 emoji", "cafe\u0301 zero\u200bwidth", "be happy :smile"):
        deck.run("send", "api", text, "--wait", "--timeout", "60")
    assert len(team.prompts) == 4
