import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

import pytest

from dad import processes
from tests.harness import ROOT, TEAM, need, until

RECORD = "cat >> sent"


def configure(deck, command=RECORD, **keys):
    lines = [f"{key} = {json.dumps(value)}" for key, value in ({"command": command} | keys).items()]
    (deck.config / "config.toml").write_text("\n".join(["[notify]", *lines]))


def sent(deck):
    file = deck.home / "sent"
    return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []


def test_what_needs_a_person_is_sent_once_as_data_even_across_a_restart(deck):
    configure(deck, after_secs=1)
    deck.new("asker", prompt="@@ask echo $(touch run) 'é'@@")
    [item] = deck.until(lambda: sent(deck))
    assert (item["kind"], item["title"]) == ("approval", "asker asks permission")
    assert "$(touch run) 'é'" in item["text"]
    deck.kill_daemon()
    deck.new("later", prompt="@@error down@@")
    deck.until(lambda: len(sent(deck)) > 1)
    assert [item["kind"] for item in sent(deck)] == ["approval", "error"]


def test_finishes_are_sent_at_once_and_what_is_settled_in_time_never(deck):
    configure(deck, after_secs=3600)
    deck.new("asker", prompt="@@ask true@@")
    deck.wait("asker", until="WaitingForInput")
    deck.run("close", "asker")
    deck.run("config", "set", "notify.after_secs", "0")
    deck.up(TEAM, "--prompt", "@@bash dad work-done --done --task over@@")
    deck.until(lambda: sent(deck))
    fields = {"name": "job", "cron": "@yearly", "working_dir": "w", "command": "dad-scripted"}
    deck.call("schedule.add", fields=fields | {"prompt": "@@say all quiet@@"})
    deck.call("schedule.run", name="job")
    deck.until(lambda: len(sent(deck)) > 1)
    assert [(item["title"], item["text"]) for item in sent(deck)] == [
        ("team has finished", "over"),
        ("job has finished", "all quiet"),
    ]


def test_a_hung_command_holds_up_no_other_notification(deck):
    configure(
        deck, f'[ "$DAD_KIND" = error ] && touch hung && sleep 600; {RECORD}', after_secs=0, timeout_secs=600
    )
    deck.new("first", prompt="@@error down@@")
    deck.until((deck.home / "hung").exists)
    deck.new("second", prompt="@@ask true@@")
    assert [item["kind"] for item in deck.until(lambda: sent(deck))] == ["approval"]


def test_a_failing_command_is_shown(deck):
    configure(deck, "echo no network >&2; exit 3", after_secs=0)
    deck.new("agent", prompt="@@error down@@")
    [item] = deck.until(lambda: [item for item in deck.table("attention") if item["id"] == "notify"])
    assert item["text"] == "notify.command exited with status 3: no network"


def test_a_slow_command_is_stopped_with_its_children(deck):
    configure(deck, "sleep 600 & sleep 600", timeout_secs=1)
    assert "took over 1 s" in deck.run("config", "test-notify", check=False).stderr
    until(lambda: not any(map(processes.runs, deck.own_processes())))


@pytest.fixture
def server():
    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.path, self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.posts, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_ntfy_and_telegram_examples_post_the_message(deck, server):
    need("curl")
    examples = ROOT / "contrib/notify"
    (deck.home / "token").write_text("12:ab\n")
    configure(deck, f"'{examples}/ntfy' {server.url}/topic && '{examples}/telegram' token 42")
    deck.run("config", "test-notify", env={"TELEGRAM_API": server.url})
    ntfy, (path, form) = server.posts
    assert ntfy == ("/topic", "dad\nNotifications work.")
    assert (path, parse_qs(form)) == (
        "/bot12:ab/sendMessage",
        {"chat_id": ["42"], "text": ["dad: Notifications work."]},
    )
