"""One deck across many machines."""

import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from dad import paths, wire
from dad.errors import DadError
from tests.harness import DAD, until
from tests.remote.screen import Screen


def online(laptop, *names):
    laptop.start()
    until(lambda: all(laptop.state_of(name) == "online" for name in names), lambda: laptop.table("hosts"))


def cards(laptop):
    return {agent["id"]: agent["status"] for agent in laptop.table("agents")}


def stage(laptop, agent):
    """What the TUI does: link the window into a view, and attach to that."""
    window = laptop.start().call("remote.terminal", agent=agent)["tmux_window"]
    view = f"_v{window[1:]}"
    laptop.tmux("new", "-d", "-s", view, "cat", ";", "set", "status", "off")
    laptop.tmux("link-window", "-k", "-s", window, "-t", f"={view}:^")
    return Screen(
        laptop, "env", "-u", "TMUX", "tmux", "-S", laptop.path(paths.tmux_socket), "attach", "-t", f"={view}"
    )


def test_scripting_a_remote(laptop):
    box = laptop.remote("box")
    (box.home / ".profile").write_text("echo Welcome; export FROM_PROFILE=yes\n")
    assert laptop.json("ls", "--on", "box") == []
    assert laptop.state_of("box") == "stopped" and not box.state.joinpath("deck.db").exists()

    made = laptop.run("new", "--on", "box", "--name", "api", "--", "dad-scripted", env={"SECRET": "mine"})
    assert made.stdout == "box:1\n"
    laptop.run("send", "box:api", "@@say box:1 is text@@", "--wait")
    assert laptop.run("read", "api", "--on", "box", "--last-message").stdout == "box:1 is text\n"
    assert laptop.call("text.read", key="reply:box:1") == "box:1 is text"
    env = psutil.Process(box.agent("api")["pid"]).environ()
    assert env["FROM_PROFILE"] == "yes" and "SECRET" not in env
    assert box.agent("api")["dir"] == str(box.home)

    laptop.new("here")
    assert [agent["id"] for agent in laptop.json("ls")] == ["1"]
    listed = [(agent["id"], agent["host"], agent["name"]) for agent in laptop.json("ls", "--all")]
    assert listed == [("1", "", "here"), ("box:1", "box", "api")]
    assert [agent["id"] for agent in laptop.wait("here", "box:api")] == ["1", "box:1"]
    laptop.send("box:1", "@@question which?@@")
    assert laptop.run("wait", "here", "box:api", "--any", "--until", "WaitingForInput").stdout == "box:1\n"

    assert laptop.call("close", target="box:api") == ["box:1"]
    until(lambda: list(cards(laptop)) == ["1"])
    assert box.wire.connections == 1
    assert "did you mean 'box'" in laptop.run("ls", "--on", "boz", check=False).stderr


def test_a_remote_team_and_its_questions_are_mirrored(laptop):
    box = laptop.remote("box")
    box.up()
    told = laptop.root / "told"
    (laptop.config / "config.toml").write_text(f'[notify]\ncommand = "cat >> {told}"\nafter_secs = 0')
    online(laptop, "box")
    [run] = laptop.table("runs")
    assert set(run["members"].values()) == set(cards(laptop)) and run["host"] == "box"
    assert {(each["run"], each["tmux_pane"], each["pid"]) for each in laptop.table("agents")} == {
        (run["id"], "", 0)
    }

    box.send("coder", "@@ask touch approved@@")
    [item] = until(lambda: laptop.table("attention"))
    assert (item["kind"], item["agent"], item["host"]) == ("approval", run["members"]["coder"], "box")
    until(lambda: told.exists() and item["agent"] in told.read_text())
    laptop.run("approve", item["agent"])
    box.until((box.project / "approved").exists)
    until(lambda: not laptop.table("attention"))

    assert laptop.call("dir.list", host="box", dir="~/..")["dir"] == str(box.root)
    modes = laptop.call("mode.list", host="box", dir=str(box.project))
    assert modes == box.call("mode.list", dir=str(box.project))


def test_a_hung_or_dead_host_is_marked_and_delays_no_other(laptop):
    good, bad = laptop.remote("good"), laptop.remote("bad")
    good.new("a"), bad.new("b"), bad.new("c")
    online(laptop, "good", "bad")
    bad.wire.hang()
    until(lambda: laptop.state_of("bad") == "slow")
    laptop.run("send", "good:a", "@@until never@@")
    until(lambda: cards(laptop)["good:1"] == "Working")

    bad.wire.cut()
    until(lambda: laptop.state_of("bad") == "offline")
    assert len(laptop.json("ls", "--all")) == 3
    refused = laptop.run("send", "bad:b", "hello", check=False)
    assert refused.returncode == 1 and "bad is offline" in refused.stderr

    bad.run("close", "c")
    bad.wire.mend()
    until(lambda: set(cards(laptop)) == {"good:1", "bad:1"})
    assert bad.prompts("b") == []


def test_a_prompt_whose_answer_is_lost_with_the_link_arrives_once(laptop):
    box = laptop.remote("box")
    box.new("api")
    online(laptop, "box")
    box.wire.hang(answers_only=True)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(laptop.send, "box:api", "@@say once@@")
        box.prompt_with("api", "once")
        box.wire.cut()
        box.wire.mend()
        assert sending.result()["id"].startswith("box:")
    laptop.run("send", "box:api", "@@say last@@", "--wait")
    assert box.prompts("api") == ["@@say once@@", "@@say last@@"]


def test_a_changed_key_takes_the_host_out_of_the_fleet(laptop):
    box = laptop.remote("box")
    box.change_key()
    assert "has CHANGED" in laptop.run("ls", "--on", "box", check=False).stderr
    assert laptop.state_of("box") == "offline"


def test_a_deck_that_was_stopped_stays_stopped(laptop):
    box = laptop.remote("box")
    box.new("api")
    online(laptop, "box")
    box.kill_daemon()
    laptop.run("send", "box:api", "@@say still here@@", "--wait")
    assert box.wire.connections == 1

    box.run("daemon", "stop", "--force")
    until(lambda: laptop.state_of("box") == "stopped")
    assert not cards(laptop) and not wire.is_listening(box.socket)


def test_the_registry_is_followed_and_asyncssh_waits_for_a_remote(laptop):
    def has_ssh():
        return any("cryptography" in each.path for each in psutil.Process(laptop.daemon_pid()).memory_maps())

    laptop.new("here")
    assert laptop.call("host.list") == []
    assert not (psutil.LINUX and has_ssh())
    laptop.remote("box").new("api")
    until(lambda: "box:1" in cards(laptop))
    assert not psutil.LINUX or has_ssh()
    laptop.run("remote", "rename", "box", "crate")
    until(lambda: set(cards(laptop)) == {"1", "crate:1"})
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(laptop.run, "wait", "crate:api", "--until", "Error", check=False)
        laptop.run("send", "crate:api", "@@say hello@@", "--wait")
        laptop.run("remote", "remove", "crate")
        assert "crate" in waiting.result().stderr
    until(lambda: set(cards(laptop)) == {"1"} and not laptop.table("hosts"))


def test_a_remote_terminal_outlives_the_link_and_the_daemon(laptop):
    box = laptop.remote("box")
    box.new("other"), box.new("api")
    laptop.new("here")
    screen = stage(laptop, "box:api")

    def size():
        return box.tmux("display", "-p", "-t", box.agent("api")["tmux_pane"], "#{pane_width}x#{pane_height}")

    def converse(word):
        screen.see("❯")
        screen.press(f"@@say {word} ✓@@", "Enter")
        box.prompt_with("api", f"{word} ✓")
        screen.see(f"{word} ✓")

    converse("first")
    screen.resize(90, 25)
    until(lambda: size() == "90x25", size)
    assert box.wire.connections == 1

    box.wire.cut()
    screen.see("box is offline")
    screen.press("typed blind", "Enter")
    box.wire.mend()
    converse("second")

    laptop.kill_daemon()
    until(lambda: box.wire.connections == 3)
    until(lambda: "_vr" in box.tmux("list-clients"))
    converse("third")
    screen.resize(100, 30)
    until(lambda: size() == "100x30", size)
    assert len(box.prompts("api")) == 3 and not box.prompts("other")


def test_after_a_reboot_a_terminal_shows_the_same_agent_in_another_window(laptop):
    box = laptop.remote("box")
    for name in ("gone", "other", "api"):
        box.new(name, f"echo I am {name}.; exec cat", ready=False)
    box.run("close", "gone")
    screen = stage(laptop, "box:api")
    screen.see("I am api.")
    window = box.agent("api")["tmux_window"]
    box.power_off()
    screen.see("box is stopped")
    box.start()
    screen.see("I am api.")
    assert box.agent("api")["tmux_window"] != window


def test_more_agents_can_be_visited_than_sshd_allows_sessions(laptop):
    box = laptop.remote("box").start()
    ids = [box.call("agent.new", dir="/", command=f"echo I am {n}.; exec cat")["id"] for n in range(12)]
    box.wire.delay = 0.02
    attached = Screen(laptop, DAD, "attach", f"box:{ids[0]}")
    attached.see("I am 0.")
    for id in ids * 3:  # Faster than sessions open, as when a key is held down.
        laptop.call("remote.terminal", agent=f"box:{id}")
    for n, id in enumerate(ids):
        pane = laptop.call("remote.terminal", agent=f"box:{id}")["tmux_pane"]
        until(lambda: f"I am {n}." in laptop.tmux("capture-pane", "-p", "-t", pane))  # noqa: B023
    until(lambda: box.tmux("list-clients").count("_vr") == 7, lambda: box.tmux("list-clients"))
    attached.press("still here")
    box.until(lambda: "still here" in box.screen(ids[0]))
    with pytest.raises(DadError, match="no agent is called"):
        laptop.call("remote.terminal", agent="box:nobody")


def test_handing_over_a_file(laptop):
    box = laptop.remote("box")
    box.new("api")
    picture, folder = laptop.project / "Screen Shot $(1).png", box.project / ".dot-agent-deck/files"
    picture.write_bytes(first := os.urandom(500_000))
    path = laptop.run("cp", picture, "box:api", "-m", "What is wrong in").stdout.strip()
    assert path == str(folder / picture.name) and (folder / picture.name).read_bytes() == first
    assert box.prompt_with("api", path) == f"What is wrong in {path}"

    picture.write_bytes(b"")
    assert laptop.run("cp", picture, "api", "--on", "box", "--no-send").stdout.endswith("$(1)-2.png\n")
    assert (folder / picture.name).read_bytes() == first and len(box.prompts("api")) == 1

    os.truncate(picture, 65 << 20)
    assert "over the limit" in laptop.run("cp", picture, "box:api", check=False).stderr


def test_a_wait_sits_out_a_dropped_link_but_keeps_its_time_out(laptop):
    box = laptop.remote("box")
    box.new("api")
    online(laptop, "box")
    message = laptop.send("box:api", "@@until go@@")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(laptop.call, "message.wait", id=message["id"])
        box.wire.hang()
        assert laptop.run("wait", "box:api", "--timeout", "0", check=False).returncode == 124
        box.wire.cut()
        (box.project / "go").touch()
        box.wire.mend()
        assert waiting.result()["answered_at"]


def test_the_list_of_hosts_over_the_api(laptop):
    box = laptop.remote("box")
    (box.home / "app").mkdir()
    (box.home / "app/.dot-agent-deck.toml").touch()
    (box.home / ".profile").write_text("sleep 600 &\n")
    assert laptop.start().call("host.start", name="box")["state"] in ("online", "slow")
    assert laptop.call("dir.list", host="box")["projects"] == ["app"]
    laptop.host("stranger", known=False)
    with pytest.raises(DadError, match="not yet trusted"):
        laptop.call("host.add", name="stranger", target="stranger")
    laptop.call("host.remove", name="box")
    assert laptop.call("host.list") == []


def test_the_sidebar_starts_shows_and_types_into_a_remote_agent(laptop):
    box = laptop.remote("box")
    (laptop.config / "config.toml").write_text('default_command = "dad-scripted"')
    screen = Screen(laptop, DAD)
    screen.see("─ box ─", "stopped")
    screen.press("Ctrl+n")
    screen.see("Choose a directory")
    screen.press("Tab")
    screen.see(f"{box.root.name}/home")
    screen.press("Space")
    screen.see("dad-scripted", "dispatcher")
    screen.press("Enter", "Enter", "Enter")
    screen.see("online", "This is a scripted agent", "TYPING")
    screen.press("@@ask touch approved@@", "Enter")
    screen.see("Needs you 1", "Do you want to proceed?")
    assert [item["agent"] for item in laptop.json("inbox")] == ["box:1"]
    screen.press("Ctrl+d")
    screen.see("COMMAND")
    screen.press("y")
    box.until((box.home / "approved").exists)
