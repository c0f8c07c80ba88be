"""What needs you: in the sidebar, from a shell, and in a native attach."""

from tests.harness import DAD, TEAM
from tests.terminal import Terminal


def asks(deck, agent, script):
    deck.send(agent, script)
    return deck.wait(agent, until="WaitingForInput")[0]["request"]


def test_one_key_visits_each_item_and_y_and_n_answer(deck, tui):
    deck.new("api")
    deck.up(TEAM)
    terminal = tui()
    terminal.press("y")
    terminal.see("orchestrator is not asking for permission")
    asks(deck, "api", "@@ask touch approved@@")
    asks(deck, "reviewer", "@@ask touch denied@@")
    terminal.see("◆ 2 need you", "api  Bash: touch approved")
    terminal.until(lambda: terminal.bells == 2)

    terminal.press("Enter")
    terminal.see(" TYPING ")
    for card in ("1 api", "3 reviewer", "1 api"):
        terminal.press("Ctrl+]")
        terminal.see(f"▸ {card}", "y approve")
    terminal.press("Ctrl+d", "y")
    deck.until((deck.project / "approved").exists)
    terminal.see("◆ 1 needs you")
    terminal.press("Ctrl+]")
    terminal.see("▸ 3 reviewer", "y approve")
    terminal.press("n")
    terminal.see_no("needs you")
    assert [row["message"]["content"] for row in deck.transcript(kind="answer")] == ["1", "\x1b"]
    assert not (deck.project / "denied").exists()
    assert terminal.bells == 2  # Going idle rings only if the settings say so.


def test_the_list_answers_dismisses_and_cancels(deck, tui):
    deck.env |= {"DOT_AGENT_DECK_DRAFT_DEFER_CAP_MS": "1", "DOT_AGENT_DECK_BELL_ENABLED": "false"}
    for name in ("api", "web", "docs"):
        deck.new(name)
    terminal = tui()
    asks(deck, "api", "@@ask touch '[b]made'@@")
    deck.send("web", "@@error the provider is down@@")
    deck.wait("web", until="Error")
    terminal.press("3", "my draft")
    terminal.see("❯ my draft", "2 need you")
    deck.send("docs", "first held")
    terminal.see("1 held", "3 need you")

    terminal.press("Ctrl+d", "i")
    terminal.see("api asks permission", "touch '[b]made'", "y Approve")
    x, y = terminal.find("◆ api      ")
    terminal.click((x, y + 1))
    terminal.see("web hit an error")
    terminal.press("k", "y")
    terminal.see("web hit an error", "the provider is down", "d Dismiss", without=["◆ api      "])
    assert deck.wait("api") and (deck.project / "[b]made").exists()
    terminal.press("d")
    terminal.see("Your prompt for docs is waiting", "Go there  x Cancel message")
    terminal.press("x")
    terminal.see("Nothing needs you.")

    terminal.press("q")
    deck.send("docs", "second held")
    terminal.see("1 held")
    terminal.press("x")
    terminal.see("second held", "Withdraw")
    terminal.press("j", "Enter")
    terminal.see("Withdrawn.", without=["1 held"])
    assert not deck.prompts("docs") and not deck.table("messages")
    assert terminal.bells == 0


def test_from_a_shell(deck):
    assert deck.run("status-line").stdout == ""
    assert deck.run("inbox").stdout == "Nothing needs you.\n"
    assert not (deck.state / "deck.db").exists()
    deck.new("api")
    deck.new("web")
    assert "not asking" in deck.run("approve", "api", check=False).stderr

    first = asks(deck, "api", "@@ask touch one@@ @@ask touch two@@")
    [item] = deck.json("inbox")
    assert (item["kind"], item["ref"]) == ("approval", first)
    assert "Bash: touch one" in deck.run("inbox").stdout
    assert deck.run("status-line").stdout == "◆ 1 needs you · 1 idle\n"
    assert "until it is answered" in deck.run("inbox", "--dismiss", item["id"], check=False).stderr
    assert deck.run("approve", "api", "--request", first).stdout == "Approved Bash: touch one\n"

    deck.until(lambda: deck.agent("api")["detail"] == "touch two" and deck.agent("api")["approvable"])
    late = deck.run("approve", "api", "--request", first, check=False)
    assert late.returncode == 1 and "no longer open" in late.stderr
    assert deck.run("deny", "api").stdout == "Denied Bash: touch two\n"
    deck.wait("api")
    assert (deck.project / "one").exists() and not (deck.project / "two").exists()

    asks(deck, "web", "@@question Which database?@@")
    assert "only its own pane" in deck.run("approve", "web", check=False).stderr
    assert len(deck.transcript(kind="answer")) == 2
    deck.call("inbox.reply", agent="web", request=deck.agent("web")["request"], text="Use Postgres")
    deck.prompt_with("web", "Use Postgres")


def test_a_native_attach_shows_each_state_and_its_changes_reach_the_cards(deck, tui):
    deck.new("api")
    deck.new("#[fg=red]web")
    sidebar = tui()
    native = Terminal(deck.env, deck.project, (DAD, "attach", "api"))
    native.see("api Idle", "#[fg=red]web Idle", without=["need"])
    asks(deck, "api", "@@ask make@@")
    native.see("api Needs Input", "◆ 1 needs you")

    native.press("Ctrl+b", ",")
    native.see("(rename-window)")
    native.press("Ctrl+u", "server", "Enter")
    sidebar.see("1 server")
    native.press("Ctrl+b", "c")
    sidebar.see("3 agents", "No agent")
    native.press("dad-scripted", "Enter")
    sidebar.see("3 agents", without=["No agent", "Starting"])
    native.press("Ctrl+b", "%")
    sidebar.see("4 agents")
    native.press("Ctrl+b", "&")
    native.see("(y/n)")
    native.press("y")
    sidebar.see("2 agents")
    native.close()
