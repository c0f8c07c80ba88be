"""The manual is current, its links lead somewhere, and its examples work."""

import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from dad.remote import wheel
from tests.harness import DAD, ROOT, need
from tests.real_agents import install, model  # noqa: F401
from tests.units.repos import repository

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```sh runnable\n(.*?)^```", page.read_text(), re.S | re.M)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_generated_references_are_current():
    subprocess.run([sys.executable, ROOT / "contrib/generate_docs.py", "--check"], check=True)


def test_every_link_within_the_manual_leads_somewhere():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^:)#]*)#?([^:)]*)\)", prose(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_runnable_examples_of_a_page_succeed_in_order(deck, model, page):  # noqa: F811
    """They run in an empty repository, with the real Claude Code on a scripted model."""
    install(deck, model, "claude")
    repository(deck.project, {"README.md": "A project.\n"})
    for program in map(Path, (DAD, need("jq"))):
        (deck.bin / program.name).symlink_to(program)
    command = ["bash", "-euxo", "pipefail", "-c", "".join(examples(page))]
    ran = subprocess.run(command, env=deck.env, cwd=deck.project, input="", capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_docs_lists_the_topics_and_prints_one_or_all(deck):
    pages = {page.stem: page.read_text() for page in ROOT.glob("docs/*.md")}
    listed = dict(line.split(None, 1) for line in deck.run("docs").stdout.splitlines())
    assert listed.keys() > pages.keys() and listed["install"] == "Installing"
    assert deck.run("docs", "scripting").stdout == pages["scripting"]
    everything = deck.run("docs", "--all").stdout
    assert all(text in everything for text in pages.values())
    assert "ls" in json.loads(deck.run("docs", "schemas/output").stdout)["properties"]
    refused = deck.run("docs", "../README", check=False)
    assert refused.returncode == 1 and "scripting" in refused.stderr
    assert not deck.state.exists()


def test_the_wheel_for_a_remote_carries_the_manual():
    with zipfile.ZipFile(io.BytesIO(wheel.repack().data)) as packed:
        for file in (*ROOT.glob("docs/*.md"), *ROOT.glob("docs/schemas/*")):
            assert packed.read(f"dad/manual/{file.relative_to(ROOT / 'docs')}") == file.read_bytes()
