"""Voice in Chromium, from a microphone that plays espeak-ng, through the default Whisper model."""

import re

import psutil
from playwright.sync_api import expect

from dad.web.voice.words import plain
from tests.harness import until
from tests.voice.speaker import PERFORM
from tests.web.dashboard import button


def ears(web):
    return [
        each for each in psutil.Process(web.process.pid).children() if "dad.web.voice.ear" in each.cmdline()
    ]


def test_open_an_agent_dictate_and_send(deck, web, microphone):
    deck.new("builder")
    deck.new("planner")
    page = web.open()
    assert not ears(web)
    microphone.turn_on(page)

    microphone.say(page, "Open the planner.")
    expect(page.locator("h1")).to_have_text("planner")
    microphone.say(page, "Start typing.")
    expect(page.get_by_text("Typing to planner")).to_be_visible()
    microphone.say(page, "What is the weather like today?")
    expect(page.get_by_label("Dictated prompt")).to_have_value(re.compile("weather"))
    assert deck.prompts("planner") == []
    microphone.say(page, "Press enter.")
    [prompt] = deck.until(lambda: deck.prompts("planner"))
    assert plain(prompt) == plain("What is the weather like today?")
    assert deck.prompts("builder") == []

    page.reload()
    expect(page.locator("#voice")).to_have_attribute("data-state", "off")
    until(lambda: not ears(web))


def test_settings_say_what_goes_where_and_a_guest_has_no_voice(deck, web):
    agent = deck.new("api")
    page = web.open("/settings")
    section = page.locator("#voice-settings")
    expect(section).to_contain_text("Nothing is sent anywhere")
    page.get_by_label("Commands", exact=True).select_option("anthropic")
    expect(section).to_contain_text("Words that match no command go to api.anthropic.com")
    form = page.locator("#details-commands-anthropic")
    form.get_by_label("Endpoint").fill("http://models.invalid/v1")
    button(form, "Save").click()
    expect(page.locator("#toasts")).to_contain_text("must be https")
    form.get_by_label("Endpoint").fill("https://models.invalid/v1")
    form.get_by_label("Names").select_option("withheld")
    form.get_by_label("Key for").fill("made-up")
    button(form, "Save").click()
    expect(page.locator("#toasts")).to_contain_text("keyring cannot be reached")
    expect(section).to_contain_text(re.compile(r"go to models\.invalid.*No names go", re.S))
    assert "made-up" not in (deck.config / "config.toml").read_text()

    deck.run("config", "set", "voice.speech_model", deck.project)
    button(page, "Voice").click()
    expect(page.locator("#voice-outcome")).to_contain_text("is not a Whisper model")
    expect(page.locator("#voice")).to_have_attribute("data-state", "off")

    page.evaluate(PERFORM, ["share", {"scope": "project", "hours": 1, "dir": deck.agent(agent)["dir"]}])
    guest = web.open(link=re.search(r"http[^\s\"<]+key=[\w-]+", page.locator("dialog").inner_html())[0])
    assert "voice.js" not in guest.content()
    expect(guest.locator("#voice")).to_have_count(0)
    assert not guest.evaluate(PERFORM, ["switch_voice", {"on": True}])
    expect(guest.locator("#toasts")).to_contain_text("view-only")
