import psutil
import pytest

from dad import processes
from tests.harness import until

AWKWARD = [
    "a b",
    'it\'s "so"',
    "semi;",
    "#(touch pwned)",
    "#[bold]#{pane_id}",
    "[/]",
    "!bang",
    "日本語",
    "-n",
    "$(touch pwned)",
]


def script(deck, name, text):
    (deck.bin / name).write_text(f"#!/bin/sh\n{text}\n")
    (deck.bin / name).chmod(0o755)
    return deck.bin / name


def test_names_paths_and_prompts_stay_text(deck):
    for text in AWKWARD:
        folder = deck.project / text.replace("/", "|")
        folder.mkdir()
        id = deck.run(
            "new", f"--name={text}", f"--dir={folder}", f"--prompt=say {text}", "--", "dad-scripted"
        ).stdout.strip()
        [agent] = deck.wait(id)
        assert deck.prompts(id) == [f"say {text}"]
        assert psutil.Process(agent["pid"]).cwd() == str(folder)
        assert agent["name"] == text
        # tmux writes a dollar sign in a name with a backslash.
        assert deck.tmux("display", "-p", "-t", agent["tmux_pane"], "#W").replace("\\$", "$") == text
    assert [agent["name"] for agent in deck.json("ls")] == AWKWARD
    assert not list(deck.root.rglob("pwned"))


def test_escape_bytes_never_reach_a_name(deck):
    assert deck.agent(deck.new("red\x1b[31m\nline"))["name"] == "red[31m line"


def test_a_pane_has_the_environment_of_its_own_client(deck):
    deck.run("new", "--name", "first", "--", "dad-scripted", env={"ONLY_FIRST": "secret-1"})
    enclosing = {"CLAUDECODE": "1", "TMUX": "/elsewhere,1,0", "DOT_AGENT_DECK_INSIDE": "1"}
    deck.run(
        "new",
        "--name",
        "second",
        "--",
        "dad-scripted",
        env={"LATER": "a b\n'c'; #{x}", "LANG": "", **enclosing},
    )
    deck.wait("first", "second")
    env = psutil.Process(deck.agent("second")["pid"]).environ()
    assert env["LATER"] == "a b\n'c'; #{x}"
    assert "UTF-8" in env["LANG"] + env.get("LC_CTYPE", "")
    assert not {"ONLY_FIRST", "CLAUDECODE"} & env.keys()
    assert "elsewhere" not in env["TMUX"]


def test_an_environment_outlives_the_daemon_but_is_on_no_disk_or_command_line(deck):
    deck.start().run("new", "--name", "api", "--", "dad-scripted", env={"API_KEY": "hush-hush"})
    deck.wait("api")
    deck.kill_daemon()
    deck.run("restart", "api", "--force")
    [agent] = deck.wait("api")
    assert psutil.Process(agent["pid"]).environ()["API_KEY"] == "hush-hush"
    assert not [
        file
        for file in deck.root.rglob("*")
        if file.is_file() and file.name != "python" and b"hush-hush" in file.read_bytes()
    ]
    assert "hush-hush" not in str(deck.command_lines())


def test_the_login_shells_path_is_a_fallback_that_delays_nobody_else(deck):
    hidden = deck.home / "hidden"
    hidden.mkdir()
    script(deck, "tool", "exec dad-scripted").rename(hidden / "tool")
    (deck.home / ".profile").write_text(
        f"until [ -e {deck.home}/go ]; do sleep 0.05; done\nPATH=$PATH:{hidden}\n"
    )
    deck.new("plain")
    (deck.home / "go").touch()
    deck.new("found", "tool")


@pytest.mark.parametrize(
    ("command", "code", "output"),
    [
        ("no-such-agent", 127, "not found"),
        ("echo last words; exit 3", 3, "last words"),
        ("echo fine", 0, "fine"),
    ],
)
def test_a_dead_launch_stays_on_show(deck, command, code, output):
    [agent] = deck.wait(deck.new("dead", command, ready=False), until="Exited")
    assert agent["exit_code"] == code
    assert output in deck.run("read", "dead").stdout
    assert bool(deck.table("attention")) == bool(code)
    assert deck.run("wait", "dead", check=False).returncode == 1
    deck.run("close", "dead")
    assert deck.json("ls") == deck.table("attention") == []


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["new", "--dir", "/no/such/place"], "/no/such/place is not a directory"),
        (["new", "--agent", "clod"], "dad knows no agent 'clod'; it knows claude"),
        (["send", "nobody", "hi"], "no agent is called 'nobody'"),
        (["close", "nobody"], "no agent is called 'nobody'"),
        (["send", "a", "--file", "/no/file"], "cannot read /no/file"),
        (["send", "a", " "], "the text is empty"),
        (["up"], "No .dot-agent-deck.toml found"),
    ],
)
def test_bad_input_is_one_clear_line(deck, arguments, complaint):
    ran = deck.run(*arguments, check=False)
    assert ran.returncode == 1 and complaint in ran.stderr and ran.stderr.count("\n") == 1
    assert deck.json("ls") == []


def test_an_ambiguous_name_lists_the_candidates(deck):
    deck.up(), deck.up()
    assert "team/coder (id 2), team-2/coder (id 5)" in deck.run("read", "coder", check=False).stderr
    assert deck.agent("team-2/coder")["id"] == "5"


def test_closing_ends_the_whole_tree_and_only_that(deck):
    stubborn = "trap '' HUP TERM; echo $$ >> $0; while :; do sleep 1; done"
    script(deck, "stubborn", stubborn.replace("$0", "$1"))
    for name in ("doomed", "spared"):
        deck.new(
            name,
            f"stubborn {name} & (setsid stubborn {name} &); env -i setsid {deck.bin}/stubborn {name} & dad-scripted",
        )

    def children(name):
        until(lambda: (deck.project / name).exists() and len((deck.project / name).read_text().split()) == 3)
        return [psutil.Process(int(pid)) for pid in (deck.project / name).read_text().split()]

    doomed, spared = children("doomed"), children("spared")
    deck.run("close", "doomed")
    assert not any(map(processes.runs, doomed))
    assert all(map(processes.runs, spared))
    deck.run("close", "spared")


@pytest.mark.parametrize("launcher", ["sleep 0.3; dad-scripted", "exec {bin}/dad-scripted"])
def test_an_agent_behind_a_launcher_gets_its_status_and_its_first_prompt_once(deck, launcher):
    script(deck, "launcher", launcher.format(bin=deck.bin))
    [agent] = deck.wait(deck.new("api", "launcher", prompt="hello"))
    assert (agent["kind"], deck.prompts("api")) == ("scripted", ["hello"])
    assert ("bypasses" in agent["limits"]) == ("{bin}" in launcher)


def test_an_agent_named_by_its_path_loses_nothing(deck):
    [agent] = deck.wait(deck.new("api", f"{deck.bin}/dad-scripted", prompt="hello"))
    assert "hello" in psutil.Process(agent["pid"]).cmdline()
    assert not agent["limits"]


def test_an_agent_run_as_a_tool_gets_no_flags_and_no_pane(deck):
    script(deck, "claude", 'echo "$DOT_AGENT_DECK_PANE_ID|$*" > nested')
    deck.run("send", deck.new("api"), "@@bash claude -p hi@@", "--wait")
    assert (deck.project / "nested").read_text() == "|-p hi\n"


def test_it_is_just_tmux(deck):
    deck.new("api")
    deck.up()
    windows = deck.run("tmux", "list-windows", "-a", "-F", "#S/#W").stdout.split()
    assert [name for name in windows if not name.startswith("_")] == [
        "Dashboard/api", "team/orchestrator", "team/coder", "team/reviewer",
    ]  # fmt: skip


def test_native_renames_splits_and_kills_reach_the_cards(deck):
    pane = deck.agent(deck.new("api"))["tmux_pane"]

    def names():
        return [agent["name"] for agent in deck.call("agent.list")]

    deck.tmux("rename-window", "-t", pane, "backend")
    deck.until(lambda: names() == ["backend"])
    split = deck.tmux("split-window", "-d", "-P", "-F", "#{pane_id}", "-t", pane, "-c", str(deck.project))
    deck.until(lambda: len(names()) == 2)
    deck.tmux("send-keys", "-t", split, "dad-scripted", "Enter")
    assert deck.wait("2")[0]["kind"] == "scripted"
    deck.tmux("kill-pane", "-t", pane)
    deck.until(lambda: [agent["id"] for agent in deck.call("agent.list")] == ["2"])


def test_the_users_own_tmux_conf_is_ignored_and_the_decks_is_read(deck):
    (deck.home / ".tmux.conf").write_text("set -g history-limit 7\n")
    (deck.config / "tmux.conf").write_text(
        "set -g base-index 1\nset -g pane-base-index 1\nset -g remain-on-exit off\n"
    )
    deck.up()
    assert [deck.tmux("show", "-gv", name) for name in ("history-limit", "base-index", "remain-on-exit")] == [
        "10000",
        "1",
        "on",
    ]
    deck.run("send", "coder", "hello", "--wait")
    assert deck.prompts("coder") == ["hello"]


def test_hook_always_exits_zero_and_says_nothing(deck):
    for arguments in (["--agent", "claude-code"], ["--agent", "nonsense", "--what"], ["--agent"], []):
        ran = deck.run("hook", *arguments, input="not json")
        assert ran.stdout == ran.stderr == ""


def test_a_hook_in_the_users_own_settings_counts_only_where_dads_are_silent(deck):
    payload = '{"hook_event_name": "PreToolUse", "tool_name": "Grep"}'
    deck.new("hooked")
    deck.new("bare", "cat", ready=False)
    for name, kind in (("hooked", "scripted"), ("bare", "claude-code")):
        deck.run_as(name, "hook", "--agent", kind, input=payload)
    assert [(agent["status"], agent["tool"]) for agent in deck.json("ls")] == [
        ("Idle", ""),
        ("Working", "Grep"),
    ]


def test_a_name_is_never_another_agents_id(deck):
    assert "bare number" in deck.run("new", "--name", "7", check=False).stderr
    (deck.project / "7").mkdir()
    assert deck.agent(deck.run("new", "--dir", "7").stdout.strip())["name"] == "agent-7"


@pytest.mark.parametrize("move", ["swap-pane", "join-pane"])
def test_a_pane_that_is_moved_keeps_its_name(deck, move):
    alice, bob = (deck.agent(deck.new(name)) for name in ("alice", "bob"))
    deck.tmux(move, "-s", bob["tmux_pane"], "-t", alice["tmux_pane"])
    deck.run("close", "alice")
    deck.until(lambda: deck.tmux("display", "-p", "-t", bob["tmux_pane"], "#W") == "bob")
    assert deck.agent("bob")["id"] == bob["id"]


def test_no_session_name_hides_an_agent_and_no_window_is_taken_for_the_keepers(deck):
    deck.new("api")
    deck.tmux("rename-session", "-t", "Dashboard", "_parked")
    deck.tmux("new-window", "-t", "=_ctl:", "-n", "stray", "exec sleep 1000")
    deck.until(lambda: len(deck.table("agents")) == 2)
    before = [(agent["name"], agent["pid"]) for agent in deck.table("agents")]
    deck.run("daemon", "restart")
    assert [(agent["name"], agent["pid"]) for agent in deck.table("agents")] == before
    assert [name for name, pid in before if processes.runs(psutil.Process(pid))] == ["api", "stray"]
