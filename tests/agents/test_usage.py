"""`dad usage`, `dad why`, and continuing after a usage limit."""

import json
import time

from dad.core.usage import Account, Mark, marked, totals

DAY = 86400


def account(id, *marks, **fields):
    return Account(
        id=id, marks=[Mark(*mark) for mark in marks], **{"agent_id": id, "agent": id, "run": "r", **fields}
    )


def test_only_what_was_used_since_then_counts():
    accounts = [account("a", (DAY, 100, 1.0), (3 * DAY, 250, 1.5)), account("b", (DAY, 7, None))]
    [total] = totals(accounts, 2 * DAY, "agent").values()
    assert (total.name, total.tokens, total.cost_usd, total.complete) == ("a", 150, 0.5, True)
    assert [total.tokens for total in totals(accounts, 0, "day").values()] == [107, 150]


def test_an_unknown_cost_is_not_zero():
    accounts = [account("a", (1, 100, 2.0)), account("b", (1, 50, None))]
    assert totals(accounts, 0, "agent")["b"].cost_usd is None
    run = totals(accounts, 0, "run")["r"]
    assert (run.tokens, run.cost_usd, run.complete) == (150, 2.0, False)


def test_an_account_grows_with_time_and_not_with_events():
    kept = account("a")
    for second in range(3600):
        kept = marked(kept, Mark(second, second, None))
    assert [mark.tokens for mark in kept.marks] == [599, 1199, 1799, 2399, 2999, 3599]


def report(deck, agent, **payload):
    env = deck.pane_env(agent)
    token = env["DOT_AGENT_DECK_PANE_CAPABILITY"]
    deck.call("event", pane=agent, token=token, kind="scripted", stamp=time.time_ns(), payload=payload)


def test_usage_outlives_the_daemon_and_the_agent(deck):
    assert deck.run("usage").stdout == "No usage has been recorded.\n"
    agent = deck.new("api")
    deck.run("send", agent, "hello", "--wait")
    assert deck.run("usage").stdout.splitlines()[1].split() == ["api", "unknown", "unknown", "unknown", "-"]
    transcript = deck.root / "transcript.jsonl"
    for number in (1, 2):
        reply = {"id": str(number), "model": "m", "usage": {"input_tokens": 900, "output_tokens": 100}}
        with transcript.open("a") as file:
            file.write(json.dumps({"type": "assistant", "message": reply}) + "\n")
        report(deck, agent, hook_event_name="Stop", prompt_id=f"p{number}", transcript_path=str(transcript))
        deck.until(lambda: deck.agent(agent)["tokens"] == 1000 * number)  # noqa: B023
        deck.kill_daemon()
    deck.run("close", agent)
    assert deck.run("usage", "--since", "1h").stdout.splitlines()[1].split()[:4] == [
        "api",
        "m",
        "2,000",
        "unknown",
    ]
    assert deck.json("usage", "--by", "project")[0]["name"] == str(deck.project)
    assert deck.json("usage", "--since", "2999-01-01") == []
    assert "give a span" in deck.run("usage", "--since", "soon", check=False).stderr


def test_why_shows_the_evidence(deck):
    agent = deck.new("api")
    deck.send(agent, "@@ask touch x@@")
    deck.wait(agent, until="WaitingForInput")
    deck.until(lambda: "a dialog" in deck.run("why", "api").stdout)
    said = deck.run("why", "api").stdout
    assert said.startswith("api is WaitingForInput since")
    assert "question Bash touch x" in said
    assert "Working -> WaitingForInput" in said


def test_an_agent_continues_after_its_limit_only_if_asked_to(deck):
    agent = deck.new()
    reset = time.strftime("%F %T UTC", time.gmtime(time.time() - 61))
    deck.send(agent, f"@@limit Usage limit reached, resets {reset}@@")
    deck.wait(agent, until="Blocked")
    assert deck.agent(agent)["resets_at"]
    assert len(deck.prompts(agent)) == 1
    deck.run("config", "set", "continue_after_limit", "true")
    deck.prompt_with(agent, "limit has reset")
    deck.wait(agent)
    assert len(deck.prompts(agent)) == 2
