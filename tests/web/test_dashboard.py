"""The dashboard, what needs you, and New agent, in Chromium."""

import json
import os
import socketserver
import threading

import pytest
from playwright.sync_api import expect

from tests.harness import TEAM, until
from tests.web.dashboard import DESKTOP, PHONE, button, row, see

HOSTILE = """<img src=x onerror=alert(1)>"'</div><script>alert(2)</script>{{7*7}}"""
LOOKS = pytest.mark.parametrize(
    ("device", "theme"), [(DESKTOP, "light"), (PHONE, "dark")], ids=["desktop", "phone"]
)


def counter(page, name):
    return page.locator("#counters div", has=page.get_by_text(name, exact=True)).locator("dd")


def background(page):
    return page.evaluate("getComputedStyle(document.body).backgroundColor")


def test_rows_follow_the_deck_and_can_be_filtered(deck, web):
    page = web.open()
    expect(page.get_by_text("No agents are running yet")).to_be_visible()
    name = deck.up(TEAM)
    deck.new("api", prompt="@@until go@@")
    expect(row(page, "api")).to_contain_text("wait for go")
    expect(page.locator(".group", has_text=name).locator(".name a")).to_have_text(
        ["orchestrator", "coder", "reviewer"]
    )
    expect(counter(page, "Agents")).to_have_text("4")
    expect(counter(page, "Working")).to_have_text("1")

    page.keyboard.press("/")
    page.keyboard.type("WORKING ap")
    expect(page.locator(".row.agent")).to_have_count(1)
    (deck.project / "go").touch()
    expect(page.get_by_text("No agent matches")).to_be_visible()
    expect(page.get_by_label("Filter")).to_be_focused()
    expect(page.get_by_label("Filter")).to_have_value("WORKING ap")
    page.get_by_label("Filter").fill("")
    expect(row(page, "api")).to_contain_text("Idle")

    page.get_by_label("Filter").blur()
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(f"{web.origin}/agent/{deck.agent('coder')['id']}")
    page.go_back()
    button(page, f"Close {name}").click()
    expect(page.get_by_role("dialog")).to_contain_text("orchestrator, coder, reviewer")
    button(page, "Close 3 roles").click()
    expect(page.locator(".name a")).to_have_text(["api"])
    assert [agent["name"] for agent in deck.call("agent.list")] == ["api"]


def test_columns_appearance_and_zoom_are_remembered(deck, web):
    deck.new("api", prompt="tidy up")
    page = web.open(color_scheme="light")
    light = background(page)
    button(page, "Columns").click()
    button(page, "Last prompt").click()
    button(page, "Uptime").click()
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Settings").click()
    button(page, "Dark").click()
    button(page, "Zoom in").click()
    expect(button(page, "110%")).to_be_visible()
    page.goto(web.origin)
    expect(row(page, "api").locator(".prompt")).to_have_text("tidy up")
    expect(page.locator(".uptime")).to_have_count(0)
    assert background(page) != light == background(web.open(color_scheme="light"))
    assert page.evaluate("getComputedStyle(document.documentElement).fontSize") == "17.6px"


@LOOKS
def test_approve_deny_and_reply(deck, web, device, theme):
    page = web.open(device=device, color_scheme=theme)
    deck.new("api", prompt="@@ask touch yes@@ @@ask touch no@@")
    card = page.locator(".need")
    expect(card).to_contain_text("touch yes")
    expect(page).to_have_title("(1) Dashboard · dad")
    assert (card.bounding_box()["y"] < page.locator("#counters").bounding_box()["y"]) == (device is PHONE)
    button(card, "Approve").click()
    expect(card).to_contain_text("touch no")
    button(card, "Deny").click()
    deck.wait("api")
    assert (deck.project / "yes").exists() and not (deck.project / "no").exists()

    deck.send("api", "@@question Which database?@@")
    page.get_by_role("link", name="Needs you").click()
    expect(page.locator("h1")).to_have_text("Needs you")
    card.get_by_label("Reply", exact=True).fill("@@error use SQLite@@")
    button(card, "Send reply").click()
    expect(card).to_contain_text("hit an error")
    button(card, "Dismiss").click()
    expect(page.get_by_text("Nothing needs you")).to_be_visible()


def test_a_page_in_the_background_notifies(deck, web):
    page = web.open("/inbox", permissions=["notifications"])
    button(page, "Notify me").click()
    expect(page.locator("#toasts")).to_have_text("Notifications are on.")
    page.evaluate("document.hasFocus = () => false")  # Playwright gives every page the focus.
    agent = deck.new("api", prompt="@@ask make deploy@@")
    shown = """async () => (await (await navigator.serviceWorker.ready).getNotifications())
        .map(({ title, body, data }) => [title, body, data])"""
    assert until(lambda: page.evaluate(shown)) == [
        ["api asks permission", "Bash: make deploy", f"/agent/{agent}"]
    ]


@LOOKS
def test_new_agent_rename_and_close(deck, web, device, theme):
    for name in ("app", "other", ".secret"):
        (deck.home / name).mkdir()
    (deck.home / "app/.dot-agent-deck.toml").write_text(TEAM)
    page = web.open(device=device, color_scheme=theme)
    folders = page.locator(".folders button")
    button(page, "New agent").click()
    expect(folders).to_have_text(["appproject", "other"])
    button(page, "Hidden").click()
    page.get_by_label("Filter directories").fill("SEC")
    expect(folders).to_have_text([".secret"])
    page.get_by_label("Command").fill("dad-scripted")
    page.get_by_label("First prompt").fill("@@say made it@@")
    button(page, "Close dialog").click()
    button(page, "New agent").click()
    expect(page.get_by_label("First prompt")).to_have_value("@@say made it@@")

    page.get_by_label("Directory", exact=True).fill("~/missing")
    button(page, "Start agent").click()
    expect(page.locator("#toasts")).to_contain_text("missing")
    page.locator("#toasts p").evaluate("toast => toast.remove()")
    page.get_by_label("Directory", exact=True).fill("~/other")
    button(page, "Start agent").click()
    see(page, "● made it")
    assert deck.agent("other")["dir"] == str(deck.home / "other")

    button(page, "Rename").click()
    page.get_by_label("Name", exact=True).fill("better")
    page.keyboard.press("Enter")
    button(page, "Close better").click()
    button(page, "Close agent").click()
    expect(page.get_by_text("No agents are running yet")).to_be_visible()

    button(page, "New agent").click()
    folders.filter(has_text="app").click()
    button(page, "Orch: team").click()
    expect(page.get_by_label("Command")).to_have_count(0)
    button(page, "Start team").click()
    expect(page.locator("h1")).to_have_text("orchestrator")


def test_agents_text_is_never_html(deck, web):
    deck.project = deck.project / HOSTILE.replace("/", "")
    deck.project.mkdir()
    deck.up(TEAM, "--name", HOSTILE)
    deck.call("agent.rename", agent="reviewer", name=HOSTILE)
    deck.run_as("orchestrator", "delegate", "--to", "coder", "--task", f"{HOSTILE} @@ask {HOSTILE}@@")
    [coder] = deck.wait("coder", until="WaitingForInput")
    page = web.open()
    for path in ("/", "/inbox", f"/run/{coder['run']}", f"/agent/{coder['id']}"):
        page.goto(web.origin + path)
        page.wait_for_selector("body[data-link=up]")
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("main img, main script").count() == 0


class NewerDaemon(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            answer = {"id": json.loads(line)["id"], "result": {"protocol": 999, "version": "99.0"}}
            self.wfile.write(json.dumps(answer).encode() + b"\n")


def test_a_daemon_that_is_away_or_incompatible(deck, web):
    deck.new("api")
    page = web.open()
    deck.run("daemon", "stop", "--force")
    expect(page.get_by_text("The daemon is not running")).to_be_visible()
    expect(counter(page, "Agents")).to_have_text("—")
    expect(counter(page, "Hosts")).to_have_text("0/1")

    with socketserver.ThreadingUnixStreamServer(deck.socket + "2", NewerDaemon) as newer:
        threading.Thread(target=newer.serve_forever, daemon=True).start()
        os.replace(deck.socket + "2", deck.socket)
        expect(page.locator(".away")).to_contain_text("version 99.0, and this dashboard is too old")
        os.unlink(deck.socket)
        newer.shutdown()
    button(page, "Start daemon").click()
    expect(row(page, "api")).to_contain_text("Idle")
