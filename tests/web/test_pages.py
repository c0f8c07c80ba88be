"""Runs, sharing, schedules, worktrees, usage, remotes and the desktop window, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from dad.web import diff
from tests.harness import TEAM, until
from tests.team.crew import Crew
from tests.units.decks import Project, commits
from tests.web.dashboard import DESKTOP, PHONE, button, row, see, spend


def test_a_runs_timeline_and_sharing_it(deck, web):
    name = deck.up(TEAM)
    page = web.open(color_scheme="dark")
    page.get_by_role("link", name=name, exact=True).click()
    deck.send("orchestrator", "@@delegate reviewer Look it over %%ask true%% %%report Fine%%@@")
    expect(page.locator(".lane").last.locator(".needs")).to_be_visible()
    button(page, "Share").click()
    button(page, "Create link").click()
    guest = web.open(link=page.get_by_label("Link", exact=True).input_value(), device=PHONE)
    expect(guest.get_by_text("reviewer asks permission")).to_be_visible()
    expect(guest.get_by_role("button")).to_have_count(0)

    page.keyboard.press("Escape")
    button(page, "Approve").click()
    expect(guest.locator("#story")).to_contain_text(
        re.compile(r"Done\s+reviewer Look it over.*reported Fine", re.S)
    )
    row(guest, "reviewer").tap()
    see(guest, "Bash(true)")
    page.get_by_role("link", name="Settings").click()
    button(page, "Revoke").click()
    expect(guest.get_by_role("heading")).to_have_text("Sign in")
    guest.get_by_label("Key").fill(web.secret)
    button(guest, "Sign in").tap()
    expect(button(guest, "Rename")).to_be_visible()


def test_schedules(deck, web):
    page = web.open("/schedules", PHONE)
    button(page, "New schedule").click()
    fields = {
        "Name": "triage",
        "When (cron)": "soon",
        "Directory": str(deck.project),
        "Command": "dad-scripted",
    }
    for label, text in (fields | {"Prompt": "Look\naround"}).items():
        page.get_by_label(label).fill(text)
    button(page, "Save").click()
    expect(page.locator("#toasts")).to_contain_text("cron")
    page.get_by_label("When (cron)").fill("0 9 29 2 *")
    button(page, "Save").click()
    button(page, "Run now").click()
    expect(page.locator("#history")).to_contain_text("Finished")
    button(page, "Edit triage").click()
    expect(page.get_by_label("Prompt")).to_have_value("Look\naround")
    page.get_by_label("Prompt").fill("Look again")
    button(page, "Save").click()
    button(page, "Pause").click()
    expect(button(page, "Resume")).to_be_visible()
    saved = deck.call("schedule.get", name="triage")["fields"]
    assert (saved["prompt"], saved["enabled"]) == ("Look again", False)
    button(page, "Delete triage").click()
    button(page, "Delete schedule").click()
    expect(page.get_by_text("No schedules yet")).to_be_visible()


def test_reviewing_and_landing_a_worktree(deck, web):
    project = Project(deck)
    project.configure('[checks]\ntest = "test -e notes"')
    page = web.open("/inbox")
    project.finished("notes", commits("notes", "<b>bold</b>"))
    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator(".diff .added")).to_have_text("<b>bold</b>")
    button(page, "Check").click()
    expect(page.locator(".titles")).to_contain_text("checks passed")
    button(page, "Land").click()
    button(page, "Merge").click()
    expect(page.locator("h1")).to_have_text("Worktrees")
    expect(page.locator(".row")).to_contain_text("Landed")
    assert (project.dir / "notes").read_text() == "<b>bold</b>\n"


def test_lines_of_a_patch_that_look_like_headers_are_lines():
    patch = (
        "diff --git a/x y b/x y\nindex 1..2\n--- a/x y\n+++ b/x y\n@@ -7,2 +7,2 @@\n--- old\n+++ new\n same\n"
    )
    [file] = diff.files(patch)
    assert (file.name, file.lines[1:]) == (
        "x y",
        [("removed", 7, "-- old"), ("added", 7, "++ new"), ("same", 8, "same")],
    )


def test_token_charts(deck, web):
    page = web.open("/usage", DESKTOP, color_scheme="dark")
    expect(page.get_by_text("No tokens counted yet")).to_be_visible()
    for name, tokens in (("small", 1_000), ("large", 4_000)):
        spend(deck, deck.new(name), tokens)
        deck.send(name, "go")
    expect(page.locator(".counters dd").first).to_have_text("5k")
    large, small = (bar.bounding_box()["width"] for bar in page.locator(".bars").first.locator("i").all())
    assert large == pytest.approx(4 * small, abs=2)
    button(page, "7 days").click()
    expect(page.locator(".columns i")).to_have_count(7)


def test_a_team_run_is_paused_corrected_resumed_and_archived(deck, web):
    crew = Crew(deck)
    crew.hold("build")
    page = web.open("/teams")
    button(page, "New run").click()
    page.get_by_label("Repository").fill(str(deck.project))
    page.get_by_label("What to do").fill("Say hello")
    button(page, "Start run").click()
    expect(page.locator("[aria-current=step]")).to_have_text("Execution")
    page.get_by_label("Correction").fill("Be polite")
    button(page, "Pause").click()
    expect(page.locator("#about")).to_contain_text("Be polite")
    expect(page.locator(".titles")).to_contain_text("Paused")
    crew.release("build")
    button(page, "Resume").click()
    expect(page.locator(".titles")).to_contain_text("Done")
    expect(page.locator("#about")).to_contain_text("Confirmed Push origin/team/say-hello")
    expect(page.locator("#progress")).to_contain_text("Review passed")
    page.locator(".entry summary").first.click()
    expect(page.get_by_text("Wave back", exact=True)).to_be_visible()
    button(page, "Archive").click()
    expect(page.get_by_text("No team runs")).to_be_visible()
    page.get_by_role("link", name="Show archived runs").click()
    expect(page.get_by_role("link", name="Say hello")).to_be_visible()


def test_the_window_signs_in_with_no_secret_on_a_command_line(deck, web):
    (deck.bin / "chromium").write_text(
        f'#!/bin/sh\necho "$@" > {deck.root}/new; mv {deck.root}/new {deck.root}/opened\n'
    )
    (deck.bin / "chromium").chmod(0o755)
    deck.run("web", "--window")
    until((deck.root / "opened").exists)
    arguments = (deck.root / "opened").read_text()
    assert web.secret not in arguments
    page = web.open(link=arguments.split()[0].removeprefix("--app="))
    expect(page.locator("h1")).to_have_text("Dashboard")
