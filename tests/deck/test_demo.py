import re

from dad import processes
from tests.harness import until


def test_the_demo_team_finds_and_mends_a_bug_and_leaves_nothing_behind(deck):
    scratch = deck.root / "tmp"
    said = deck.run("demo", env={"TMPDIR": str(scratch)}).stdout
    assert "scripted" in said.splitlines()[0]
    hand_offs = re.findall(r"^(\w+) +(delegate|work-done)", said, re.M)
    assert [who for who, what in hand_offs if what == "work-done"] == [
        *["coder", "reviewer"] * 2,
        "orchestrator",
    ]
    assert "Blocking: slugify('Sale!') gives 'sale-'" in said and "Approved" in said
    assert not list(scratch.iterdir()) and not deck.state.exists()
    until(
        lambda: (
            not any(map(processes.runs, processes.tree((), lambda env: env.get("TMPDIR") == str(scratch))))
        )
    )
