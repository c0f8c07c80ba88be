import signal
import sys

import psutil
import pytest

from dad.core import mailbox
from tests.keyboard import Keyboard


def held_because(deck, reason):
    return deck.until(
        lambda: next((each for each in deck.table("messages") if each["reason"] == reason), None)
    )


def test_messages_arrive_once_each_and_in_order(deck):
    deck.new("api", ready=False)
    texts = ["same", "same", *(f"message {number}" for number in range(15))]
    for text in texts:
        deck.send("api", text)
    deck.wait("api")
    assert deck.prompts("api") == texts
    assert deck.table("messages") == []


def test_send_can_wait_for_the_turn_and_read_gives_the_reply(deck):
    deck.new("api")
    deck.run("send", "api", "@@bash sleep 0.2; touch made@@@@say All done@@", "--wait")
    assert (deck.project / "made").exists()
    assert deck.run("read", "api", "--last-message").stdout == "All done\n"
    assert deck.run("read", "api", "--lines", "1").stdout.strip() == "scripted agent, no model"
    assert (
        deck.run("send", "api", "@@until never@@", "--wait", "--timeout", "0.2", check=False).returncode
        == 124
    )


@pytest.mark.parametrize("ending", ["error The API is down", "exit 1"])
def test_send_wait_fails_with_its_turn(deck, ending):
    assert deck.run("send", deck.new(), f"@@{ending}@@", "--wait", check=False).returncode == 1


def test_text_that_an_agent_would_interpret_goes_in_a_file(deck):
    deck.new("api")
    texts = [
        "!rm -rf x",
        "two\nlines",
        "x" * 801,
        "ends in \\",
        "esc \x1b[201~\r!ls",
        "/etc/passwd is odd",
        "see @file",
        "é" * 500_000,
    ]
    for text in texts:
        deck.run("send", "api", "--file", "-", "--wait", input=text)
    files = [deck.project / prompt.split()[4].rstrip(".") for prompt in deck.prompts("api")]
    assert [file.read_bytes().decode() for file in files] == texts


def test_a_text_over_the_limit_is_refused(deck):
    ran = deck.run("send", deck.new(), "--file", "-", input="x" * (2**20 + 1), check=False)
    assert ran.returncode == 1 and "1 MiB" in ran.stderr


def test_a_slash_command_is_sent_as_typed_and_never_again(deck):
    deck.run("send", deck.new("api"), "/exit", "--wait")
    deck.wait("api", until="Exited")
    deck.run("restart", "api")
    deck.wait("api")
    assert deck.prompts("api") == ["/exit"]


def test_a_message_waits_for_the_turn_to_end(deck):
    deck.new("api", prompt="@@until go@@")
    deck.wait("api", until="Working")
    deck.send("api", "next")
    held_because(deck, mailbox.WORKING)
    (deck.project / "go").touch()
    deck.wait("api")
    assert deck.prompts("api") == ["@@until go@@", "next"]


def test_a_message_never_answers_a_dialog(deck):
    deck.new("api", prompt="@@ask touch approved@@")
    deck.wait("api", until="WaitingForInput")
    deck.send("api", "next")
    held_because(deck, mailbox.DIALOG)
    assert [item["text"] for item in deck.table("attention")] == ["Bash: touch approved"]
    deck.until(lambda: "Do you want" in deck.screen("api"))
    deck.keys("api", "Escape")
    deck.prompt_with("api", "next")
    assert not (deck.project / "approved").exists()


def test_a_message_waits_for_a_draft_visibly_and_never_joins_it(deck):
    deck.env["DOT_AGENT_DECK_DRAFT_DEFER_CAP_MS"] = "200"
    with Keyboard(deck, deck.new("api")) as keyboard:
        keyboard.type("half a thought")
        deck.until(lambda: "half a thought" in deck.screen("api"))
        deck.send("api", "next")
        [item] = deck.until(lambda: deck.table("attention"))
        assert item["kind"] == "held" and mailbox.DRAFT in item["title"]
        keyboard.type(", finished\r")
        deck.prompt_with("api", "next")
    assert deck.prompts("api") == ["half a thought, finished", "next"]
    deck.until(lambda: not deck.table("attention"))


def test_a_key_that_the_agent_has_not_drawn_yet_is_a_draft_too(deck):
    agent = psutil.Process(deck.agent(deck.new("api"))["pid"])
    with Keyboard(deck, "api") as keyboard:
        keyboard.type("x\x7f")  # The flag is left set, with an empty box: that must not hold for ever.
        deck.run("send", "api", "first", "--wait")
        frozen = [agent, *agent.children()][-1]
        frozen.send_signal(signal.SIGSTOP)
        keyboard.type("undrawn")
        deck.until(lambda: deck.tmux("show", "-pqv", "-t", deck.agent("api")["tmux_pane"], "@draft"))
        deck.send("api", "second")
        frozen.send_signal(signal.SIGCONT)
        deck.until(
            lambda: any(each["reason"] in (mailbox.DRAFT, mailbox.MIXED) for each in deck.table("messages"))
        )
    assert deck.prompts("api") == ["first"]


def test_a_held_message_can_be_cancelled(deck):
    deck.keys(deck.new("api"), "draft")
    deck.until(lambda: "draft" in deck.screen("api"))
    deck.call("message.cancel", id=deck.send("api", "withdrawn")["id"])
    deck.keys("api", "C-u")
    deck.run("send", "api", "kept", "--wait")
    assert deck.prompts("api") == ["kept"]


def test_a_message_to_a_dead_agent_waits_for_its_restart(deck):
    deck.wait(deck.new("api", prompt="@@exit 1@@"), until="Exited")
    deck.send("api", "next")
    held_because(deck, mailbox.EXITED)
    deck.run("restart", "api", "--resume")
    deck.wait("api")
    first, second = deck.transcript("api")
    assert (second["message"]["content"], second["session"]) == ("next", first["session"])


def test_nothing_is_typed_into_the_shell_that_a_killed_agent_leaves(deck):
    pane = psutil.Process(deck.agent(deck.new("api", "dad-scripted; exec sh -i"))["pid"])
    pane.children()[0].kill()
    deck.send("api", "touch typed")
    held_because(deck, mailbox.SHELL)
    assert deck.agent("api")["status"] == "NoAgent"
    assert "touch typed" not in deck.screen("api")


def test_closing_an_agent_leaves_its_mail_in_the_inbox(deck):
    deck.new("api", prompt="@@until never@@")
    deck.wait("api", until="Working")
    deck.send("api", "precious words")
    deck.run("close", "api")
    assert [(item["kind"], item["text"]) for item in deck.table("attention")] == [
        ("undelivered", "precious words")
    ]


def test_a_program_that_dad_does_not_know_is_typed_into_once(deck):
    deck.new("cat", "exec cat > heard", prompt="first")
    deck.run("send", "cat", "second", "--wait")
    deck.until(lambda: (deck.project / "heard").read_text() == "first\nsecond\n")
    assert deck.agent("cat")["status"] == "NoAgent"


def test_a_plain_shell_is_never_typed_into(deck):
    deck.send(deck.new("shell", "sh -i", ready=False), "touch typed")
    held_because(deck, mailbox.SHELL)


@pytest.mark.parametrize(("fault", "tries"), [("enter", 1), ("prompt", 2)])
def test_a_swallowed_enter_or_prompt_is_retried_and_arrives_once(deck, fault, tries):
    deck.env["DOT_AGENT_DECK_DELEGATE_RETRY_SCHEDULE_MS"] = "1500"
    deck.new("api", f"dad-scripted --swallow {fault}")
    message = deck.call("message.wait", id=deck.send("api", "hello")["id"])
    assert (deck.prompts("api"), message["attempts"]) == (["hello"], tries)


def test_a_message_that_is_never_taken_fails_visibly(deck):
    deck.env["DOT_AGENT_DECK_DELEGATE_RETRY_SCHEDULE_MS"] = "300"
    deck.new("api", "dad-scripted --swallow prompt,prompt,prompt")
    ran = deck.run("send", "api", "hello", "--wait", check=False)
    assert ran.returncode == 1 and "did not take it" in ran.stderr
    assert [item["kind"] for item in deck.table("attention")] == ["undelivered"]


def test_a_lost_receipt_is_settled_from_the_transcript(deck):
    deck.env["DOT_AGENT_DECK_DELEGATE_RETRY_SCHEDULE_MS"] = "1500"
    deck.new("api", "dad-scripted --swallow receipt")
    message = deck.call("message.wait", id=deck.send("api", "hello")["id"])
    assert (message["state"], deck.prompts("api")) == ("confirmed", ["hello"])


def test_a_first_prompt_waits_out_a_start_up_dialog(deck):
    deck.new("api", "dad-scripted --trust", prompt="first")
    deck.send("api", "second")
    deck.wait("api", until="WaitingForInput")
    assert deck.table("attention") and not deck.transcript("api", "answer")
    deck.keys("api", "1")
    deck.wait("api")
    assert deck.prompts("api") == ["first", "second"]


def test_a_huge_hook_payload_is_trimmed_and_still_counts(deck):
    deck.run("send", deck.new("api"), "@@flood 12000000@@@@until go@@")
    deck.until(lambda: deck.agent("api")["tool_count"] == 2)
    assert deck.agent("api")["detail"] == "wait for go"


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGKILL])
def test_a_shell_with_background_jobs_is_still_a_shell(deck, number):
    shell = deck.agent(deck.new("api", "bash --norc", ready=False))
    deck.keys("api", "sleep 1000 & dad-scripted", "Enter")
    deck.wait("api")
    [agent] = (each for each in psutil.Process(shell["pid"]).children() if each.name() != "sleep")
    agent.send_signal(number)
    deck.until(
        lambda: deck.tmux("display", "-p", "-t", shell["tmux_pane"], "#{pane_current_command}") == "bash"
    )
    deck.send("api", "touch typed")
    held_because(deck, mailbox.SHELL)
    assert "touch typed" not in deck.screen("api")


def test_a_waiting_messages_file_is_written_again_if_the_agent_removes_it(deck):
    deck.wait(deck.new("api", prompt="@@until go@@@@bash rm -r .dot-agent-deck@@"), until="Working")
    deck.send("api", "two\nlines @@say got it@@")
    (deck.project / "go").touch()
    assert deck.wait("api")[0]["last_message"] == "got it"


@pytest.mark.parametrize("by_hand", [False, True])
def test_an_agent_in_another_directory_still_finds_its_file(deck, by_hand):
    (deck.project / "sub").mkdir()
    deck.new("api", "" if by_hand else "cd sub && dad-scripted", ready=False)
    if by_hand:
        deck.keys("api", "cd sub && dad-scripted", "Enter")
        deck.until(lambda: deck.agent("api")["dir"].endswith("sub"))
    deck.run("send", "api", "two\nlines @@say got it@@", "--wait")
    assert deck.agent("api")["last_message"] == "got it"


def test_enter_does_not_reach_a_synchronized_pane(deck):
    pane = deck.agent(deck.new("api"))["tmux_pane"]
    [asking] = deck.wait(deck.new("asking", prompt="@@ask true@@"), until="WaitingForInput")
    deck.tmux(
        "join-pane",
        "-s",
        asking["tmux_pane"],
        "-t",
        pane,
        ";",
        "set",
        "-w",
        "-t",
        pane,
        "synchronize-panes",
        "on",
    )
    deck.run("send", "api", "hello", "--wait")
    assert not deck.transcript("asking", "answer")


@pytest.mark.parametrize(
    "body", ["input('Trust this directory? [Y/n] ')", "pty.spawn(['dad-scripted', '--trust'])"]
)
def test_a_launchers_question_is_not_answered(deck, body):
    (deck.bin / "launcher").write_text(f"#!{sys.executable}\nimport pty\n{body}\n")
    (deck.bin / "launcher").chmod(0o755)
    deck.new("api", "launcher", prompt="hello")
    held_because(deck, mailbox.DIALOG)
    assert "hello" not in deck.screen("api")


def test_an_earlier_copy_is_no_receipt(deck):
    deck.env["DOT_AGENT_DECK_DELEGATE_RETRY_SCHEDULE_MS"] = "1500"
    deck.wait(deck.new("api", "dad-scripted --swallow prompt", prompt="continue"))
    deck.run("send", "api", "continue", "--wait")
    assert deck.prompts("api") == ["continue"] * 2


def test_dads_own_cancelled_line_is_not_a_draft(deck):
    message = deck.send(deck.new("api", "dad-scripted --swallow " + ",".join(["enter"] * 30)), "withdrawn")
    deck.until(lambda: "withdrawn" in deck.screen("api"))
    deck.call("message.cancel", id=message["id"])
    deck.send("api", "second")
    deck.until(lambda: "❯\xa0second" in deck.screen("api"))


@pytest.mark.parametrize("end", ["exit 1", "until never"])
def test_a_prompt_taken_in_an_agents_last_moment_is_not_given_again(deck, end):
    deck.send(deck.new("api", "dad-scripted --swallow receipt"), f"@@think 0.1@@@@{end}@@")
    deck.wait("api", until="Exited" if end == "exit 1" else "Working")
    deck.run("restart", "api", "--force")
    deck.run("send", "api", "next", "--wait")
    assert len(deck.prompts("api")) == 2
