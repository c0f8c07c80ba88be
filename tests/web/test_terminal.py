"""The live terminal, in Chromium."""

import sys

from playwright.sync_api import expect

from tests.harness import DAD, until
from tests.terminal import Terminal
from tests.web.dashboard import PHONE, button, screen, see

CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}
# It asks for bracketed paste and modified keys, as agents do, and records the bytes that it gets.
RECORDER = r"""
import os, tty
tty.setraw(0)
os.write(1, b"\x1b[?2004h\x1b[>4;1m\x1b[Hcopy-me please")
with open("keys", "wb", 0) as keys:
    while True:
        keys.write(os.read(0, 65536))
"""


def size(deck, agent):
    shown = deck.tmux("display", "-p", "-t", deck.agent(agent)["tmux_pane"], "#{pane_width} #{pane_height}")
    return list(map(int, shown.split()))


def page_size(page):
    return page.evaluate(
        "['cols', 'rows'].map((side) => document.querySelector('dad-terminal')?.xterm?.[side])"
    )


def views(deck):
    return [name for name in deck.tmux("ls", "-F", "#S").split() if name.startswith("_v")]


def test_typing_a_prompt_with_a_new_line(deck, web):
    deck.run("config", "set", "reuse_debounce_ms", "0")
    page = web.terminal(deck.new("api"))
    page.keyboard.type("héllo n/")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("@@say there@@")
    see(page, "there@@")
    page.get_by_label("Prompt").fill("later")
    button(page, "Send").click()
    expect(page.locator(".pending")).to_contain_text("later")  # It is not typed into the draft.
    page.locator("dad-terminal").click()
    page.keyboard.press("Enter")
    deck.until(lambda: deck.prompts("api") == ["héllo n/\n@@say there@@", "later"])


def test_modified_keys_paste_and_copy(deck, web):
    (deck.project / "recorder.py").write_text(RECORDER)
    page = web.terminal(deck.new("raw", f"{sys.executable} recorder.py", ready=False), **CLIPBOARD)
    see(page, "copy-me")
    keys = deck.project / "keys"
    for key in ("Control+b", "Escape", "Control+c", "Control+Backspace", "Shift+Tab", "Control+ArrowLeft"):
        before = keys.stat().st_size
        page.keyboard.press(key)
        until(lambda before=before: keys.stat().st_size > before, key)
    page.keyboard.press("Control+=")
    expect(page.locator("#app")).to_have_attribute("data-zoom", "110")
    page.evaluate("navigator.clipboard.writeText('one\\ntwo')")
    page.keyboard.press("Control+Shift+V")
    wanted = b"\x02\x1b\x03\x17\x1b[Z\x1b[1;5D\x1b[200~one\rtwo\x1b[201~"
    until(lambda: keys.read_bytes() == wanted, keys.read_bytes)

    def drag(first, last):
        box = page.locator(".xterm-screen").bounding_box()
        cell = box["width"] / page_size(page)[0]
        page.mouse.move(box["x"] + cell * (first + 0.2), box["y"] + 5)
        page.mouse.down()
        page.mouse.move(box["x"] + cell * (last + 0.2), box["y"] + 5, steps=4)
        page.mouse.up()

    def clipboard():
        return page.evaluate("navigator.clipboard.readText()")

    until(lambda: page_size(page) == size(deck, "raw") and "copy-me" in screen(page))
    drag(0, 4)
    until(lambda: clipboard() == "copy", clipboard)
    page.keyboard.down("Shift")
    drag(8, 14)
    page.keyboard.up("Shift")
    page.keyboard.press("Control+Shift+C")
    until(lambda: clipboard() == "please", clipboard)
    assert keys.read_bytes() == wanted


def test_watching_does_not_resize_a_terminal_users_pane(deck, web):
    agent = deck.new("api")
    user = Terminal(deck.env, deck.project, (DAD, "attach", "api"), size=(150, 31))
    until(lambda: size(deck, agent) == [150, 30])
    deck.tmux("set-hook", "-g", "window-layout-changed", "set -g @resized yes")
    page = web.terminal(agent, PHONE)
    expect(page.get_by_text("Sized by another terminal (150×30)")).to_be_visible()
    page.locator("dad-terminal .screen").tap()
    page.keyboard.type("seen")
    user.see("seen")
    assert page_size(page) == [150, 30] and not deck.tmux("show", "-gqv", "@resized")

    user.resize(100, 21)
    until(lambda: page_size(page) == [100, 20])
    button(page, "Fit here").tap()
    until(lambda: size(deck, agent) == page_size(page) != [100, 20])
    assert deck.tmux("show", "-gqv", "@resized")
    user.press("!")
    until(lambda: size(deck, agent) == page_size(page) == [100, 20])
    user.close()


def test_alone_it_fits_the_page_and_leaves_things_as_they_were(deck, web):
    agent = deck.new("api", prompt="@@ask true@@")
    deck.wait(agent, until="WaitingForInput")
    before = size(deck, agent)
    page = web.terminal(agent, PHONE, color_scheme="dark")
    until(lambda: size(deck, agent) == page_size(page) != before)
    button(page, "Enter").tap()
    deck.wait(agent)
    page.get_by_label("Back to dashboard").tap()
    until(lambda: not views(deck) and size(deck, agent) == before)
    assert not deck.tmux("show", "-wqv", "-t", deck.agent(agent)["tmux_pane"], "window-size")

    page.go_back()
    until(lambda: size(deck, agent) == page_size(page) != before)
    user = Terminal(deck.env, deck.project, (DAD, "attach", "api"), size=(90, 25))
    until(lambda: size(deck, agent) == page_size(page) == [90, 24])
    user.close()


def test_a_flooding_pane_does_not_freeze_the_page(deck, web):
    page = web.terminal(deck.new("flood", "sh", ready=False))
    page.keyboard.type("base64 /dev/urandom\n")
    until(lambda: len(screen(page).split()) > 30)
    button(page, "Rename").click()
    page.get_by_label("Name", exact=True).fill("calm")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("calm")
    page.locator("dad-terminal").click()
    page.keyboard.press("Control+c")
    page.keyboard.type("echo over-$((6 * 7))\n")
    see(page, "over-42")


def test_the_terminal_and_a_half_written_prompt_outlast_restarts(deck, web):
    page = web.terminal(deck.new("api"))
    page.get_by_label("Prompt").fill("half written")
    deck.kill_daemon()
    deck.wait("api")
    web.stop()
    expect(page.locator("#offline")).to_be_visible()
    button(page, "Send").click()
    expect(page.locator("#toasts")).to_contain_text("nothing was done")
    web.start("--port", web.port)
    expect(page.locator("#offline")).to_be_hidden()
    button(page, "Send").click()
    see(page, "❯ half written")
    assert deck.prompts("api") == ["half written"]
