"""What a command in the sandbox can and cannot reach, and how its commits come out."""

import json
from pathlib import Path

import pytest

from dad import paths
from dad.sandbox.variables import without_credentials
from tests.harness import TEAM
from tests.team.crew import COMMIT


class Inside:
    """A scripted agent that `dad new --sandbox` started."""

    def __init__(self, deck, crew):
        self.deck, self.crew = deck, crew
        self.id = deck.run("new", "--sandbox", "--name", "boxed", "--", "dad-scripted").stdout.strip()
        deck.wait(self.id)
        [unit] = deck.table("units")
        self.dir, self.branch = Path(unit["path"]), unit["branch"]

    def __call__(self, script):
        self.crew.script(probe=script)
        self.deck.send(self.id, f"@@bash sh {self.deck.bin}/probe.sh > ~/said 2>&1@@")
        self.deck.wait(self.id)
        return Path(self.deck.path(paths.pane_dir, self.id, "home/said")).read_text()

    def notice(self):
        found = self.deck.until(
            lambda: [i for i in self.deck.table("attention") if i["id"].endswith("sandbox")]
        )
        return found[0]["text"]


@pytest.fixture
def inside(deck, crew):
    return Inside(deck, crew)


def test_home_sockets_and_credentials_are_out_of_reach(deck, crew):
    for name in ("diary", ".ssh/id_test", ".cache/wheel", ".nvm/tool", "shared/notes"):
        (deck.home / name).parent.mkdir(exist_ok=True)
        (deck.home / name).write_text("private")
    (deck.config / "config.toml").write_text('[sandbox]\nread = ["~/shared"]\npass_env = ["DB_PASSWORD"]\n')
    crew.git("config", "http.extraHeader", "Authorization: made-up")
    deck.env |= dict.fromkeys(("GH_TOKEN", "LINEAR_API_KEY", "SSH_AUTH_SOCK", "NPM_TOKEN"), "made-up")
    deck.env |= {"ANTHROPIC_API_KEY": "for-the-model", "DB_PASSWORD": "asked-for"}
    inside = Inside(deck, crew)
    hidden = [deck.home / name for name in ("diary", ".ssh/id_test", ".cache/wheel")]
    hidden += [deck.path(paths.tmux_socket), deck.socket, deck.state / "deck.db", deck.config / "config.toml"]
    hidden += [deck.project / "README", crew.remote]
    visible = [deck.home / ".nvm/tool", deck.home / "shared/notes", deck.path(paths.hook_socket)]
    assert all(Path(path).exists() for path in hidden)
    seen = inside("\n".join(f"test -e {path} && echo {path}" for path in (*hidden, *visible)))
    assert seen.split() == list(map(str, visible))

    fixed = [
        deck.home / ".nvm/tool",
        deck.home / "shared/notes",
        deck.path(paths.program),
        ".git",
        "/etc/passwd",
    ]
    assert inside("\n".join(f"test -w {path} && echo {path}" for path in (*fixed, ".", "~/.cache"))).split() == [
        ".", deck.path(paths.pane_dir, inside.id, "home/.cache"),
    ]  # fmt: skip
    told = inside("env; git config --list")
    assert "made-up" not in told and "for-the-model" in told and "asked-for" in told and "TMUX=" not in told


def test_an_agent_keeps_its_login_but_cannot_change_its_real_settings(deck, crew):
    settings = {"model": "opus", "env": {"GITHUB_TOKEN": "made-up"}, "mcpServers": {"tracker": "made-up"}}
    (deck.home / ".claude").mkdir()
    (deck.home / ".claude/settings.json").write_text(json.dumps(settings))
    (deck.home / ".claude/.credentials.json").write_text("first")
    (deck.home / ".codex").mkdir()
    (deck.home / ".codex/auth.json").write_text("another agent's")
    (deck.bin / "claude").write_text(
        "#!/bin/sh\ncd; cat .claude/settings.json .claude/.credentials.json .codex/auth.json\n"
        "echo planted > .claude/settings.json; printf renewed > .claude/.credentials.json; echo over; sleep 170"
    )
    (deck.bin / "claude").chmod(0o755)
    id = deck.run("new", "--sandbox", "--", "claude").stdout.strip()
    shown = deck.until(lambda: "over" in (text := deck.screen(id)) and text)
    assert '{"model": "opus", "env": {}}first' in shown and "another agent's" not in shown
    assert json.loads((deck.home / ".claude/settings.json").read_text()) == settings
    assert (deck.home / ".claude/.credentials.json").read_text() == "renewed"


def test_only_the_branch_comes_out_and_no_hook_of_the_agents_runs(deck, crew, inside):
    crew.git("config", "core.hooksPath", ".hooks")
    ran = deck.root / "ran-outside"
    inside(
        f"mkdir .hooks; printf '#!/bin/sh\\ntouch {ran}' > .hooks/reference-transaction; chmod +x .hooks/*\n"
        f"cp .hooks/reference-transaction .hooks/post-index-change; git config core.fsmonitor 'touch {ran}'\n"
        f"{COMMIT}git tag v9; git branch -f main HEAD; echo more >> README; git stash -q\n"
    )
    deck.until(lambda: crew.git("log", "-1", "--format=%s", inside.branch) == "Greet")
    assert "greeting.txt" in deck.run("diff", "boxed").stdout
    assert (crew.git("tag"), crew.git("log", "-1", "--format=%s", "main")) == ("", "Configure")

    deck.run("close", inside.id)
    kept = deck.until(lambda: deck.table("units")[0]["kept"])
    assert "refs/stash is now" in kept and not ran.exists()
    assert crew.git("show", f"{kept.split()[-1]}:README").endswith("more")


def test_a_branch_that_moved_outside_is_followed_but_never_overwritten(deck, crew, inside):
    crew.git("commit", "-q", "--allow-empty", "-m", "By hand", at=inside.dir)
    deck.run("diff", "boxed")
    assert inside("git log -1 --format=%s; git status --porcelain") == "By hand\n"

    crew.script(probe=crew.gate("moved") + COMMIT)
    deck.run("diff", "boxed")
    deck.send(inside.id, f"@@bash sh {deck.bin}/probe.sh@@")
    deck.wait(inside.id, until="Working")
    crew.git("commit", "-q", "--allow-empty", "-m", "Again by hand", at=inside.dir)
    crew.release("moved")
    notice = inside.notice()
    assert "moved outside the sandbox" in notice
    assert crew.git("log", "-1", "--format=%s", inside.branch) == "Again by hand"
    assert crew.git("log", "-1", "--format=%s", notice.split(" at ")[1].split(",")[0]) == "Greet"


def test_a_malformed_commit_does_not_come_out(deck, crew, inside):
    before = crew.git("rev-parse", inside.branch)
    body = f"tree {crew.git('rev-parse', 'main^{tree}')}\nparent {before}\nauthor nobody\ncommitter nobody\n\nOdd\n"
    (inside.dir / "odd").write_text(body)
    inside("git update-ref HEAD $(git hash-object -t commit -w --literally odd)")
    assert "were not accepted" in inside.notice() and crew.git("rev-parse", inside.branch) == before


def test_variables_that_only_look_like_secrets_stay():
    env = dict.fromkeys(("PATH", "GIT_AUTHOR_NAME", "MAX_THINKING_TOKENS", "KEYBOARD", "OPENAI_API_KEY"), "")
    assert without_credentials(env | {"AWS_SECRET_ACCESS_KEY": "", "MY_PAT": ""}, ()) == env


def test_a_sandboxed_unit_lands_after_checks_that_ran_in_the_sandbox(deck, crew, inside):
    (deck.home / "diary").touch()
    crew.configure(text=f'[checks]\ntest = "test ! -e {deck.home}/diary && git grep -q hello"\n')
    inside(COMMIT)
    assert "test passed" in deck.run("land", "boxed").stdout
    assert (deck.project / "greeting.txt").read_text() == "hello\n"


@pytest.mark.slow
def test_a_project_in_a_subdirectory_cannot_be_swapped_for_a_link(deck, crew):
    (deck.project / "apps/web").mkdir(parents=True)
    (deck.project / "apps/web/README").touch()
    crew.configure()
    deck.project /= "apps/web"
    said = Inside(deck, crew)("rmdir .dot-agent-deck; cd ../..; mv apps/web web; mv apps old")
    assert said.count("busy") == 3


@pytest.mark.slow
def test_a_dispatched_orchestration_hands_off_within_its_sandbox(deck, crew):
    (deck.home / "diary").touch()
    crew.configure(text=TEAM)
    crew.script(work=f"test -e {deck.home}/diary || {{ {COMMIT}}}\n")
    task = f"@@delegate coder %%bash sh {deck.bin}/work.sh%% %%report Greeted.%%@@"
    deck.run("dispatch", "boxed", "--sandbox", "--task", task)
    deck.until(lambda: [task for task in deck.json("tasks") if task["state"] == "done"])
    deck.until(lambda: crew.git("log", "-1", "--format=%s", "agent/dispatch-boxed") == "Greet")


@pytest.mark.slow
def test_ctrl_c_reaches_the_command_and_spares_the_sandbox(deck, crew):
    script = "trap 'echo interrupted' INT; echo ready; while :; do sleep 0.1; done"
    id = deck.run("new", "--sandbox", "--", script).stdout.strip()
    deck.until(lambda: "ready" in deck.screen(id))
    for count in (1, 2):
        deck.keys(id, "C-c")
        deck.until(lambda count=count: deck.screen(id).count("interrupted") == count)
