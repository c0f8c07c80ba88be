"""espeak-ng as a voice, and as Chromium's microphone."""

import os
import subprocess
from contextlib import contextmanager

from huggingface_hub import constants
from playwright.sync_api import expect

from tests.harness import need
from tests.web.dashboard import chromium

# Read before any test moves HOME, so that the model is downloaded once.
HUB = {"HF_HOME": constants.HF_HOME} | {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_")) or name.upper().endswith("_PROXY")
}
PERFORM = "([action, values]) => import('/static/app.js').then((app) => app.perform(action, values))"
REOPEN = "navigator.mediaDevices.dispatchEvent(new Event('devicechange'))"


def sox(*arguments, input=b""):
    return subprocess.run(
        [need("sox"), "-R", "-V1", *map(str, arguments)], input=input, capture_output=True, check=True
    ).stdout


def spoken(text, voice="en-us", speed=150, to=("-r", 16_000, "-t", "s16", "-")):
    """By default as raw samples, with a second of silence after them."""
    command = [need("espeak-ng"), "-v", voice, "-s", str(speed), "--stdout", text]
    wav = subprocess.run(command, capture_output=True, check=True).stdout
    return sox("-t", "wav", "-", *to, "gain", -6, "pad", 0.5, 1, input=wav)


class Microphone:
    """Chromium plays a file from its start whenever a page opens the microphone."""

    def __init__(self, file):
        self.file = file
        self.hush()

    def hush(self):
        sox("-n", "-r", 48_000, "-b", 16, self.file, "trim", 0, 1)

    @contextmanager
    def browser(self):
        fake = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
        with chromium(*fake, f"--use-file-for-fake-audio-capture={self.file}%noloop") as browser:
            yield browser

    def turn_on(self, page):
        self.hush()
        page.get_by_role("button", name="Voice", exact=True).click()
        expect(page.locator("#voice[data-state=on], #voice-outcome.bad")).to_be_visible(timeout=170_000)
        assert page.locator("#voice").get_attribute("data-state") == "on", page.locator("#voice").inner_text()

    def say(self, page, text, **manner):
        spoken(text, **manner, to=("-r", 48_000, self.file))
        page.evaluate(REOPEN)
