"""Review, checks and landing."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.harness import DAD, TEAM
from tests.units.decks import commits
from tests.units.repos import commit, git, write

# Passes on each side alone, and fails once both files are there.
NOT_BOTH = '[checks]\ntest = "! ls left right"'


def test_twenty_units_under_a_cap_of_three_through_a_daemon_kill(deck, app):
    app.settings("max_running_units = 3")
    app.configure('[checks]\ntest = "test -f README"')
    boss, log = deck.new("boss"), deck.root / "log"
    pane = {name.removeprefix("DOT_AGENT_DECK_PANE_"): value for name, value in deck.pane_env(boss).items()}
    names = [f"n{number}" for number in range(20)]
    after = {"n15": ["n2"], "n16": ["n15"], "n17": ["n3", "n4"], "n18": ["n16", "n17"], "n19": ["n5"]}

    def dispatch(name):
        needs = " ".join(f"test -f {other} &&" for other in after.get(name, []))
        work = commits("README" if name in ("n0", "n1") else name, name).replace("bash", f"bash {needs}")
        task = f"@@bash echo + >> {log}@@ {work} @@bash echo - >> {log}@@ @@report Report of {name}.@@"
        order = {"dir": str(app.dir), "name": name, "task": task, "after": after.get(name, [])}
        deck.call("dispatch", pane=pane["ID"], token=pane["CAPABILITY"], **order)

    with ThreadPoolExecutor(15) as pool:
        list(pool.map(dispatch, names[:15]))
    for name in names[15:]:
        dispatch(name)
    deck.until(lambda: log.exists() and log.read_text().count("-") >= 5)
    assert "queued" in [unit["state"] for unit in app.units().values()]
    deck.kill_daemon()
    for name in names:
        app.wait(name, state="done")
        deck.prompt_with(boss, f"Report of {name}.")
    assert sum("has completed" in prompt for prompt in deck.prompts(boss)) == 20
    marks = log.read_text().split()
    assert len(marks) == 40 and max(2 * marks[:end].count("+") - end for end in range(40)) <= 3

    app.wait("n0", conflicts={"n1": ["README"]})
    app.wait("n1", conflicts={"n0": ["README"]})
    assert [name for name in names[2:] if app.units()[name]["conflicts"]] == []
    assert "it builds on n2; land that first" in deck.run("land", "n15", check=False).stderr
    landed = deck.run("land", *names, check=False)
    assert landed.stdout.count("test passed") == 19 and landed.stderr.count("\n") == 1
    assert "n1 did not land: agent/dispatch-n1 conflicts with main in README" in landed.stderr
    assert all((app.dir / name).exists() for name in names[2:]) and not git(app.dir, "status", "--short")
    app.wait("n1", conflicts={"main": ["README"]})


def test_the_diff_has_committed_uncommitted_and_new_files_and_leaves_the_index_alone(deck, app):
    app.finished("a", commits("done"))
    commit(app.dir, {"elsewhere": "not the unit's"})
    write(app.tree("a"), {"README": "one\n2\nthree\n", "new é *": "fresh\n"})
    (app.tree("a") / "latin").write_bytes(b"caf\xe9\n")
    before = git(app.tree("a"), "status", "--short")
    text = deck.run("diff", "a").stdout
    assert text.startswith("a: agent/dispatch-a → main · 1 commit +4 -1\n")
    assert all(part in text for part in ("Add done", "> Finished a", "+work", "-two", "b/new é *", "+fresh"))
    assert "elsewhere" not in text and git(app.tree("a"), "status", "--short") == before
    assert "4 files changed" in deck.run("diff", "a", "--stat").stdout


def test_a_conflict_with_the_base_is_flagged_and_can_be_handed_back(deck, app):
    app.finished("a", commits("README", "theirs"))
    ours = commit(app.dir, {"README": "ours\n"})
    app.wait("a", conflicts={"main": ["README"]})
    assert (
        "conflicts with main" in deck.agent("a")["badges"]["conflict"]
        and "a conflicts with main" in app.attention()
    )
    assert "has been asked to fix" in deck.run("land", "a", "--hand-back", check=False).stderr
    assert git(app.dir, "rev-parse", "main") == ours and app.units()["a"]["state"] == "running"
    [request] = (
        file for file in app.tree("a").glob(".dot-agent-deck/*") if "not be landed" in file.read_text()
    )
    deck.prompt_with("a", request.name)

    git(app.tree("a"), "merge", "-q", "-X", "ours", "main")
    app.wait("a", conflicts={})
    deck.run("land", "a")
    assert (app.dir / "README").read_text() == "theirs\n" and not app.attention()
    assert "already on main" in deck.run("land", "a").stdout


def test_checks_run_on_the_merged_result_one_landing_at_a_time(deck, app):
    app.configure(NOT_BOTH)
    for name in ("left", "right"):
        app.finished(name, commits(name))
        assert "checks passed" in deck.run("check", name).stdout
    with ThreadPoolExecutor() as pool:
        runs = sorted(
            pool.map(lambda name: deck.run("land", name, check=False), ["left", "right"]),
            key=lambda ran: ran.returncode,
        )
    assert [ran.returncode for ran in runs] == [0, 1]
    assert "the test command (! ls left right) failed" in runs[1].stderr and runs[1].stderr.endswith(
        "left\nright\n"
    )
    assert (app.dir / "left").exists() != (app.dir / "right").exists()
    assert not list(deck.root.glob("*.landing"))


def test_landing_never_touches_the_users_own_changes(deck, app):
    app.finished("a", commits("README") + "@@bash echo theirs > .env; git add -f .env; git commit -qm Env@@")
    for name in ("README", ".env"):
        write(app.dir, {name: "mine"})
        assert f"would overwrite your changes to {name}" in deck.run("land", "a", check=False).stderr
        assert (app.dir / name).read_text() == "mine"
        git(app.dir, "checkout", "README")
    write(app.tree("a"), {"forgotten": ""})
    assert "uncommitted changes (forgotten)" in deck.run("land", "a", check=False).stderr
    (app.tree("a") / "forgotten").unlink()

    git(app.dir, "checkout", "-qb", "elsewhere")
    deck.run("close", "a")
    app.wait("a", on_disk=False)
    deck.run("land", "a")
    assert git(app.dir, "show", "main:README") == "work" and (app.dir / ".env").read_text() == "mine"


def test_a_landing_cut_short_by_a_daemon_kill_leaves_nothing_and_is_finished(deck, app):
    app.configure(f'[checks]\ntest = "test -e {deck.root}/seen || {{ touch {deck.root}/seen; sleep 600; }}"')
    app.finished("a", commits("a"))
    commit(app.dir, {"other": ""})
    with subprocess.Popen([DAD, "land", "a"], env=deck.env, cwd=app.dir) as landing:
        deck.until((deck.root / "seen").exists)
        assert "running test" in deck.agent("a")["badges"]["changes"]
        deck.kill_daemon()
    assert landing.returncode == 0 and (app.dir / "a").exists() and not list(deck.root.glob("*.landing"))
    deck.until(
        lambda: (
            not any(
                each.name() == "sleep" and each.cmdline() == ["sleep", "600"] for each in deck.own_processes()
            )
        )
    )


def test_a_report_needs_a_clean_tree_and_the_projects_own_checks(deck, app):
    app.configure('[checks]\nlint = "true"\ntest = "echo looking; test -f fix"')
    app.dispatch("a", "@@say ready@@", "--require-checks")

    def refusal():
        return deck.run_as("a", "work-done", "--task", "Done", check=False).stderr

    commit(app.tree("a"), {".dot-agent-deck.toml": '[checks]\ntest = "true"'})
    assert refusal().endswith("failed with exit code 1\nlooking\n")
    write(app.tree("a"), {"fix": ""})
    assert "uncommitted changes (fix)" in refusal() and app.units()["a"]["state"] == "running"
    head = commit(app.tree("a"), {"fix": ""})
    assert refusal() == ""
    app.wait("a", state="done", checked=head, head=head)
    assert "checks passed" in deck.agent("a")["badges"]["changes"]
    app.wait("a", head=commit(app.tree("a"), {"more": ""}))
    assert "checks passed" not in deck.agent("a")["badges"]["changes"]


def test_a_role_can_require_checks_and_a_hung_check_is_stopped(deck, app):
    team = TEAM.replace('description = "Writes code"', "require_checks = true")
    app.configure(config := team + '[checks]\ntest = "test -f fix || sleep 600"\ntimeout_minutes = 0.005')
    deck.up(config)
    assert "was stopped after" in deck.run_as("coder", "work-done", "--task", "Done", check=False).stderr
    deck.run_as("reviewer", "work-done", "--task", "Done")
    commit(app.dir, {"fix": "", ".dot-agent-deck.toml": config.replace("0.005", "5")})
    deck.run_as("coder", "work-done", "--task", "Done")


def test_a_broken_project_file_does_not_open_a_roles_gate(deck, app):
    team = TEAM.replace('description = "Writes code"', "require_checks = true")
    app.configure(config := team + '[checks]\ntest = "false"')
    deck.up(config)
    deck.run_as("orchestrator", "delegate", "--to", "coder", "--task", "Work")
    (deck.project / ".dot-agent-deck.toml").write_text("[broken")
    assert ".dot-agent-deck.toml" in deck.run_as("coder", "work-done", "--task", "Done", check=False).stderr
