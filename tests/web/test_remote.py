"""Another machine's agents on the dashboard, over a real sshd."""

from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.harness import until
from tests.sshd import Laptop
from tests.web.dashboard import Dashboard, button, chromium, see


@pytest.fixture
def web(tmp_path_factory):
    """The hosts come first, because they cannot be made inside Playwright's event loop."""
    with closing(Laptop(tmp_path_factory.mktemp("net"))) as deck:
        deck.remote("box")
        deck.host("stranger", known=False)
        with chromium() as browser, closing(Dashboard(deck, browser)) as dashboard:
            yield dashboard


def test_a_remote_host(web):
    deck, box = web.deck, web.deck.hosts["box"]
    deck.new("here")
    page = web.open()
    button(page.locator("#host-box"), "Start daemon").click()
    button(page, "New agent on box").click()
    expect(page.get_by_label("Directory", exact=True)).to_have_value(str(box.home))
    for label, text in {
        "Name": "far",
        "Command": "dad-scripted",
        "First prompt": "@@ask touch done@@",
    }.items():
        page.get_by_label(label, exact=True).fill(text)
    button(page, "Start agent").click()
    see(page, "proceed")
    assert urlsplit(page.url).path == "/agent/box:1"
    button(page, "Approve").click()
    until((box.home / "done").exists)

    page.get_by_label("Back to dashboard").click()
    page.get_by_label("Host", exact=True).select_option("box")
    expect(page.locator(".name a")).to_have_text(["far"])
    box.wire.cut()
    expect(page.get_by_text("This host is not answering")).to_be_visible()
    page.get_by_role("link", name="Settings").click()
    button(page, "Forget box").click()
    button(page, "Forget host").click()
    expect(page.locator("#host-box")).to_have_count(0)

    page.get_by_label("Name", exact=True).fill("stranger")
    page.get_by_label("SSH target").fill("stranger")
    button(page, "Install dad and add host").click()
    expect(page.locator("#toasts")).to_contain_text("key")
    expect(page.get_by_label("SSH target")).to_have_value("stranger")
