"""Run every conformance scenario, and write the results into the manual."""

import re
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from dad.agents.registry import by_kind
from tests.harness import ROOT
from tests.real_agents import SETUPS

WORDS = {"passed": "yes", "failed": "**no**", "skipped": "not run"}


class Results:
    def __init__(self):
        self.cells = defaultdict(dict)

    def pytest_runtest_logreport(self, report):
        found = re.search(r"test_conformance.py::test_(\w+)\[(\w+)\]", report.nodeid)
        if found and (report.when == "call" or not report.passed):
            self.cells[found[1]][found[2]] = WORDS[report.outcome]

    def table(self):
        order = re.findall(r"def test_(\w+)", Path(__file__).with_name("test_conformance.py").read_text())
        rows = [["", *(by_kind(kind).label for kind in SETUPS)], ["---"] * (len(SETUPS) + 1)]
        for name in order:
            rows.append(
                [
                    name.replace("_", " ").capitalize(),
                    *(self.cells[name].get(kind, "not run") for kind in SETUPS),
                ]
            )
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    results, manual = Results(), ROOT / "docs/agents.md"
    status = pytest.main([str(Path(__file__).parent), "-m", "", *sys.argv[1:]], plugins=[results])
    manual.write_text(
        re.sub(r"(?s)(?<=<!-- support -->\n).*(?=\n<!-- /support -->)", results.table(), manual.read_text())
    )
    sys.exit(status)
