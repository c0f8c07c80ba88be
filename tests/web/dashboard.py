"""`dad web` on a test deck, and Chromium pages that are signed in to it."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.harness import DAD, PATIENCE, need, until

DESKTOP = {"viewport": {"width": 1360, "height": 860}}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
SCREEN = """() => {
  const buffer = document.querySelector("dad-terminal")?.xterm?.buffer.active;
  return Array.from({ length: buffer?.length ?? 0 }, (_, y) => buffer.getLine(y).translateToString(true)).join("\\n");
}"""

expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def chromium(*flags):
    with sync_playwright() as playwright:
        as_root = os.geteuid() == 0  # Playwright passes --no-sandbox unless told otherwise.
        yield playwright.chromium.launch(
            executable_path=need("chromium"), chromium_sandbox=not as_root, args=flags
        )


class Dashboard:
    def __init__(self, deck, browser=None, *options):
        self.deck, self.browser = deck, browser
        self.contexts, self.faults = [], []
        self.start("--port", "0", *options)

    def start(self, *options):
        with open(self.deck.root / "web.err", "a") as errors:
            command = [DAD, "web", *map(str, options)]
            self.process = subprocess.Popen(
                command,
                env=self.deck.env,
                cwd=self.deck.project,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        found = re.search(r"(\S+)/\?key=(\S+)", self.process.stdout.readline())
        assert found, self.errors
        self.link, self.origin, self.secret = found[0], found[1], found[2]
        self.port = self.origin.rpartition(":")[2]

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE)

    @property
    def errors(self):
        return (self.deck.root / "web.err").read_text()

    def open(self, path="/", device=DESKTOP, link=None, **options):
        """A page in a browser of its own, once it is live."""
        context = self.browser.new_context(**device | options)
        context.set_default_timeout(PATIENCE * 1000)
        self.contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.goto(link or f"{self.origin}{path}?key={self.secret}")
        page.wait_for_selector("body[data-link=up]")
        return page

    def terminal(self, agent, *device, **options):
        page = self.open(f"/agent/{agent}", *device, **options)
        page.wait_for_selector("dad-terminal[data-state=live]")
        return page

    def close(self):
        for context in self.contexts:
            context.close()
        self.stop()
        assert not (self.faults or self.errors or self.process.returncode), f"{self.faults}\n{self.errors}"


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


def row(page, name):
    return page.locator(".row.agent", has=page.get_by_role("link", name=name, exact=True))


def screen(page):
    return page.evaluate(SCREEN)


def see(page, text):
    """Wait until the page's terminal shows this."""
    until(lambda: text in screen(page), lambda: f"{text!r} in\n{screen(page)}")


def spend(deck, agent, tokens, model="scripted-1"):
    """Put a model's reply in an agent's transcript, where its next event makes dad count it."""
    message = {
        "id": os.urandom(6).hex(),
        "model": model,
        "usage": {"input_tokens": tokens, "output_tokens": 0},
    }
    with open(deck.agent(agent)["transcript"], "a") as transcript:
        transcript.write(json.dumps({"type": "assistant", "message": message}) + "\n")
