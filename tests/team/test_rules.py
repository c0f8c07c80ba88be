"""The rules of a run, with no daemon."""

import tomllib
from dataclasses import replace

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from dad.config import roles as role_files
from dad.config.team import Team
from dad.core.team import handoffs, lessons, phases, roles
from dad.core.team.run import MAY_COMMIT, Entry, TeamRun, Tree
from dad.errors import DadError
from tests.team.crew import APPROVE, BUILT, INTAKE, REJECT, SUMMARY

PLAN = {"summary": "x", "steps": ["x"]}


def output(stage, given):
    return handoffs.MODELS[stage].model_validate(given).model_dump()


class Runs(RuleBasedStateMachine):
    """Whatever happens and in whatever order, only a clean commit that passed every gate is published."""

    def __init__(self):
        super().__init__()
        self.tree, self.commits = Tree("0"), 0
        self.run = phases.opened(TeamRun(title="x", status="running"), self.tree, "0")

    def meddle(self, how):
        self.commits += how == "commit"
        self.tree = Tree(str(self.commits), "dirty" if how == "edit" else "" if how else self.tree.dirty)

    @rule(
        fates=st.lists(
            st.sampled_from([*["well"] * 8, "badly", "silent", "commit", "edit", "pause"]), max_size=9
        )
    )
    def go_on(self, fates):
        for fate in fates:
            if self.run.status == "paused":
                self.run = replace(phases.resume(self.run), status="running")
            if self.run.status == "running":
                self.take_stage(fate)

    def take_stage(self, fate):
        run = self.run
        if fate in ("commit", "edit") and run.stage in ("checks", "publish"):
            self.meddle(fate)
        if run.stage == "checks":
            run = phases.checked(run, self.tree, {"test": "x"}, "failed" * (fate == "badly"), 0)
        elif run.stage == "publish":
            run = phases.publishable(run, self.tree)
            run = phases.finished(run) if run.status == "running" else run
        else:
            run = run if run.seats else phases.seated(run, roles.cast(run, roles.BUILT_IN), self.tree)
            run = self.work(run, fate) if run.seats else run
        self.run = run

    def work(self, run, fate):
        if fate == "pause":
            return phases.pause(phases.unseat(run), "")
        if fate == "silent":
            return phases.missed(run, run.seats[0], "said nothing")
        self.meddle(fate if fate in ("commit", "edit") else "commit" * (run.stage in MAY_COMMIT))
        for seat in run.seats:
            verdict = REJECT if fate == "badly" and seat == run.seats[-1] else APPROVE
            given = {"intake": INTAKE, "plan": PLAN, "build": BUILT, "summary": SUMMARY}.get(
                run.stage, verdict
            )
            run = phases.handed_off(run, seat, output(run.stage, given))
        return phases.settled(run, self.tree, 0)

    @precondition(lambda self: self.run.status in ("paused", "done"))
    @rule()
    def correct(self):
        self.run = replace(phases.resume(phases.correct(self.run, "Otherwise")), status="running")

    @invariant()
    def what_is_published_passed_every_gate(self):
        if self.run.status == "done":
            Runs.published += 1
            last = {
                (each.stage, each.role): each.output
                for each in self.run.ledger
                if each.after == self.tree.commit
            }
            assert not self.tree.dirty and last["checks", "dad"]["passed"]
            for judge in [("audit", "architect"), ("review", "qa"), ("review", "tester")]:
                assert last[judge]["verdict"] == "approved"


def test_only_a_clean_commit_that_passed_every_gate_is_published():
    Runs.published = 0
    Runs.TestCase.settings = settings(max_examples=60, stateful_step_count=12)
    Runs.TestCase().runTest()
    assert Runs.published > 10


@pytest.mark.parametrize(
    ("profile", "areas", "expected"),
    [
        ("small", [], ["qa", "tester"]),
        ("standard", ["data"], ["lead", "qa", "tester"]),
        ("small", ["ui", "copy", "docs"], ["qa", "tester", "designer", "writer", "docs"]),
    ],
)
def test_reviewers_follow_the_scope(profile, areas, expected):
    assert roles.reviewers(TeamRun(title="x", profile=profile, areas=areas), roles.BUILT_IN) == expected


@pytest.mark.parametrize("stage", handoffs.MODELS)
def test_the_form_in_a_brief_is_a_valid_hand_off_once_filled_in(stage):
    form = (
        handoffs.form(stage)
        .replace('scope = "..."', 'scope = "small"')
        .replace('t = "..."', 't = "approved"')
    )
    assert handoffs.parse(stage, form)["summary"] == "..." and "{" not in form
    assert set(tomllib.loads(form)) >= set(handoffs.MODELS[stage].model_fields) - {"lessons"}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("AUDIT: APPROVED", "neither TOML nor JSON"),
        ('summary = "x"\nevidence = ["x"]\nverdict = "rejected"', "needs at least one finding"),
        ('summary = " "\nevidence = []\nverdict = "approved"', "summary: .*; evidence: "),
        ('{"summary": "x", "evidence": ["x"], "verdict": "approved", "commit": "x"}', "commit: Extra"),
        ("#" * 70_000, "over the limit"),
    ],
    ids=range(5),
)
def test_a_bad_hand_off_is_told_its_faults(text, fault):
    with pytest.raises(DadError, match=fault):
        handoffs.parse("audit", text)


def test_a_role_comes_before_its_phase_and_a_model_stays_with_its_command():
    phase = {"plan": {"model": "opus"}, "review": {"command": "codex"}}
    team = Team.model_validate(
        {"command": "claude", "model": "sonnet", "phases": phase, "roles": [{"name": "qa", "model": "mini"}]}
    )
    asked = [("INTAKE", "lead"), ("PLAN", "lead"), ("REVIEW", "lead"), ("REVIEW", "qa")]
    chosen = [role_files.launch_of(team, *each) for each in asked]
    assert [(each.command, each.model) for each in chosen] == [
        ("claude", "sonnet"), ("claude", "opus"), ("codex", ""), ("codex", "mini"),
    ]  # fmt: skip


def closed(*texts, retire=(), scope="project", **fields):
    proposals = [{"text": text, "evidence": "seen", "scope": scope} for text in texts]
    given = output("summary", {**SUMMARY, "lessons": proposals, "retire": list(retire)})
    entry = Entry(
        stage="summary",
        phase="SUMMARY",
        role="lead",
        before="a",
        after="a",
        output=given,
        open_items=(),
        at=0,
    )
    return TeamRun(title="x", ledger=[entry], **{"status": "done", **fields})


@pytest.mark.parametrize("unproven", [{"mode": "solo"}, {"status": "paused"}])
def test_a_lesson_counts_once_a_completed_run_confirms_it_and_never_after_it_is_retired(unproven):
    [proposed] = lessons.learn([], closed("Seed first.", **unproven), "repo", 1)
    assert proposed.state == "proposed" and lessons.in_scope([proposed], closed(), []) == []
    [active] = lessons.learn([proposed], closed("seed  FIRST"), "repo", 2)
    assert (active.id, active.state) == (proposed.id, "active")
    assert list(lessons.learn([active], closed(retire=[active.id], **unproven), "repo", 3)) == []
    [retired] = lessons.learn([active], closed(retire=[active.id]), "repo", 3)
    assert (
        retired.state == "retired" and list(lessons.learn([retired], closed("Seed first."), "repo", 4)) == []
    )


def test_a_prompt_gets_the_thirty_newest_lessons_in_its_scope():
    scopes = [*["project"] * 40, "area:ui", "area:data", "path:src/", "path:docs/"]
    known = [
        next(lessons.learn([], closed(str(n), scope=scope), "repo", n)) for n, scope in enumerate(scopes)
    ]
    shown = lessons.in_scope(known, TeamRun(title="x", stage="review", areas=["ui"]), ["src/app.py"])
    assert [int(lesson.text) for lesson in shown] == [42, 40, *range(39, 11, -1)]
