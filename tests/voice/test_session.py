"""What utterances do to a tab on a real deck. They arrive as text, so that each race can be staged."""

import asyncio
import inspect
import json
import os
import threading
from functools import wraps
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest import mock

import keyring
import pytest
from keyring.backend import KeyringBackend

from dad.config import settings
from dad.config.voice import Voice as Settings
from dad.errors import DadError
from dad.web.actions import perform
from dad.web.address import Address
from dad.web.keys import Keys
from dad.web.preferences import Preferences
from dad.web.site import Site
from dad.web.tab import Tab
from dad.web.voice import endpoints, session, speech
from dad.web.voice.actions import equip
from tests.harness import PATIENCE
from tests.voice.speaker import sox, spoken


class Speaker:
    def __init__(self, tab):
        self.tab, self.voice = tab, tab.voice

    def begin(self):
        self.voice.look()
        self.voice.quiet.clear()
        return self.voice.serial

    async def say(self, *texts, began=None):
        for text in texts:
            await self.voice.hear(text, began or self.begin())
            self.tab.draw("app.html")
        return self.voice.outcome

    async def click(self, action, **arguments):
        await perform(self.tab, action, arguments)
        self.voice.look()

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.01)

    async def agents(self, deck, *names):
        ids = [deck.new(name) for name in names]
        await self.until(
            lambda: all(self.tab.fleet["agents"].get(id, {}).get("status") == "Idle" for id in ids)
        )
        return ids


def speaking(test):
    """Runs a test whose first argument is a Speaker."""

    @wraps(test)
    def run(deck, **fixtures):
        async def main():
            site = Site(Address("127.0.0.1", 0), Keys())
            site.spawn(site.mirror.keep_current())
            await site.mirror.settled.wait()
            equip(tab := Tab(site, None, Preferences()))
            tab.voice.state = "on"
            await test(Speaker(tab), deck, **fixtures)

        with (
            mock.patch.dict(os.environ, deck.start().env),
            mock.patch.dict(session.SECONDS, send=600, undo=600, rest=600, choice=600),
        ):
            asyncio.run(main())

    run.__signature__ = inspect.Signature(list(inspect.signature(test).parameters.values())[1:])
    return run


class Keyring(KeyringBackend):
    priority = 1

    def __init__(self):
        self.kept = {}

    def get_password(self, service, username):
        return self.kept.get(username)

    def set_password(self, service, username, password):
        self.kept[username] = password

    def delete_password(self, service, username):
        del self.kept[username]


@pytest.fixture
def api(monkeypatch):
    """A service on loopback that records each request and gives the next of `answers`. And a keyring."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            status, body = server.answers.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    monkeypatch.setattr(keyring.core, "_keyring_backend", Keyring())
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@speaking
async def test_choosing_filtering_and_undoing(me, deck):
    shop, blog = await me.agents(deck, "shop coder", "blog coder")
    assert await me.say("Open the coder.") == "Which one?"
    assert me.tab.path == "/"
    await me.say("The second one.")
    assert me.tab.subject == blog
    await me.say("Undo.", "Filter by blog.", "Agent one.")
    assert me.tab.subject == blog
    await me.say("Close.", "Clear filter.", "Undo.")
    assert (me.tab.path, me.tab.filter) == ("/", "blog")
    assert "nothing to undo" in await me.say("Undo.")
    await me.say("Switch to this machine.")
    assert me.tab.preferences.host == ""
    await me.say("Undo.")
    assert me.tab.preferences.host == "*"

    began = me.begin()
    await me.click("set_filter")
    assert "numbers changed" in await me.say("Agent one.", began=began)
    began = me.begin()
    deck.run("close", shop)
    await me.agents(deck, "shop coder")
    assert "replaced" in await me.say("Open shop coder.", began=began)
    await me.say("Open the coder.")
    await me.click("go", path="/inbox")
    with pytest.raises(DadError, match="has closed"):
        await me.click("choose_meaning", number=1)


@speaking
async def test_dictation_goes_only_to_the_agent_that_was_in_view(me, deck):
    api, web = await me.agents(deck, "api", "web")
    await me.say("Open api.")
    began = me.begin()
    await me.click("open_agent", agent=web)
    assert "screen changed" in await me.say("Type too late.", began=began)
    await me.say("Type for web.")
    assert "send" in me.voice.deadlines
    await me.click("open_agent", agent=api)
    assert "send" not in me.voice.deadlines

    await me.say("Type on.", "Open web.")
    began = me.begin()
    await me.click("ask_close", target=api)
    await me.click("close_dialog")
    assert not me.voice.typing
    await me.say("Send it.", began=began)
    assert me.voice.dictated == {web: "for web.", api: "Open web."}

    session.SECONDS["send"] = 0
    await me.say("Type and more.")
    me.begin()  # A noise holds the countdown, and then lets it go on.
    await asyncio.sleep(0.05)
    assert api in me.voice.dictated
    await me.say("")
    await me.until(lambda: me.voice.outcome == "Sent.")
    deck.until(lambda: deck.prompts(api) == ["Open web. and more."])
    assert deck.prompts(web) == []


@speaking
async def test_stopping_and_approving_need_a_click(me, deck):
    [api] = await me.agents(deck, "api")
    deck.send(api, "@@ask touch approved@@")
    deck.wait(api, until="WaitingForInput")
    await me.say("Open api.")
    assert "need a click" in await me.say("Approve.")
    await me.say("Press enter.", "Type 1", "Send it.")
    await me.until(lambda: any(each["state"] == "held" for each in me.tab.fleet["messages"].values()))
    await me.say("Stop this agent.", "Yes.", "Confirm.", "Press enter.")
    assert me.tab.dialog["template"] == "confirm"
    assert deck.agent(api)["status"] == "WaitingForInput"
    assert not (deck.project / "approved").exists()


@speaking
async def test_filling_in_and_starting_a_new_agent(me, deck):
    for name in ("docs", "shop", "shop/backend"):
        (deck.project / name).mkdir()
    deck.run("config", "set", "default_dir", deck.project)
    await me.say("New agent.")
    await me.click("browse", dir=str(deck.project))
    await me.say("Filter shop.", "Directory one.", "Open backend.", "Go up.", "Use codex.")
    assert (me.tab.draft.dir, me.tab.draft.command) == (str(deck.project / "shop"), "codex")
    await me.say(
        "Set the command to...",
        "dad-scripted.",
        "Name it wrong.",
        "Name it Parser.",
        "Name it worse.",
        "Undo.",
    )
    await me.say("Set the prompt to", "Start it.")
    assert me.tab.draft.prompt == "Start it."
    assert "invisible" in await me.say("Set the command to rm\u202e")
    await me.say("Set the prompt to Say hello.", "Start it.")
    assert deck.agent("parser")["dir"] == str(deck.project / "shop")
    deck.until(lambda: deck.prompts("parser") == ["Say hello."])


def openai(**call):
    return 200, {"choices": [{"message": {"tool_calls": [{"function": {"arguments": json.dumps(call)}}]}}]}


def anthropic(**call):
    return 200, {"content": [{"type": "tool_use", "name": "run", "input": call}]}


@pytest.mark.parametrize(("reply", "header"), [(openai, "Authorization"), (anthropic, "x-api-key")])
@speaking
async def test_free_phrasing(me, deck, api, reply, header):
    [billing] = await me.agents(deck, "billing")
    deck.run("config", "set", "voice.commands", reply.__name__)
    await me.click("configure_service", job="commands", model="", endpoint=api.url, key=" made-up\n")
    me.voice.state = "on"
    api.answers += [reply(command="open_agent", value="billing"), reply(command="dictate", value="rm -rf")]
    await me.say("Let me see the one that does invoices.", "Have it tidy up.")
    assert (me.tab.subject, me.voice.dictated) == (billing, {})
    headers, body = api.requests[0]
    assert headers[header].endswith("made-up") and b"billing" in body and bytes(deck.project) not in body

    await me.say("Type on.", "A private thought.", "Type off.", "Open settings.")
    await me.say("Open billing.", "Type on.")
    began = me.begin()
    await me.click("stop_typing")
    await me.say("Another private thought.", "Send it.", began=began)
    assert (len(api.requests), me.voice.dictated) == (2, {billing: "A private thought."})
    deck.run("config", "set", "voice.names", "withheld")
    await me.click("forget_key", job="commands")
    api.answers += [(401, {}), (200, {"choices": []})]
    assert "answered 401" in await me.say("Anything at all.")
    assert "cannot be read" in await me.say("Anything at all.")
    headers, body = api.requests[-1]
    assert header not in headers and b"billing" not in body


def test_a_speech_endpoint_gets_speech_but_no_silence_or_noise(api):
    service = Settings(speech="openai", speech_endpoint=api.url).service("speech")
    utterances = speech.listen(service, print)
    for noise in (
        "1 sine 0",
        "2 whitenoise",
        "2 brownnoise",
        "1 sine 440",
        "0.02 square 900 pad 0 0.15 repeat 12",
    ):
        sound = sox("-n", "-r", 16_000, "-t", "s16", "-", "synth", *noise.split(), "gain", -12, "pad", 0, 1)
        assert not any(heard and heard.text for heard in utterances.feed(sound, 0))
    assert not api.requests
    api.answers += [(200, {"text": " Next\npage."}), (200, {"text": "[coughs]"})]
    heard = [each for scene in (7, 8) for each in utterances.feed(spoken("Next page"), scene) if each]
    assert heard == [speech.Heard("Next page.", 7, False), speech.Heard("", 8, False)]
    assert b"RIFF" in api.requests[0][1] and b"whisper-1" in api.requests[0][1]


def test_a_key_stays_with_its_host(api):
    first, second = (
        Settings(commands="openai", commands_endpoint=f"https://{host}.invalid/v1").service("commands")
        for host in "ab"
    )
    endpoints.store_key(first, "made-up")
    assert endpoints.require_key(first) == "made-up"
    with pytest.raises(DadError, match=r"no key is stored for b\.invalid"):
        endpoints.require_key(second)


@pytest.mark.parametrize(
    "url",
    [
        "http://a.invalid",
        "http://localhost.a.invalid",
        "http://127.0.0.1@a.invalid",
        "ftp://localhost",
        "https://",
    ],
)
def test_an_endpoint_is_https_or_loopback(url):
    with pytest.raises(DadError, match="voice endpoint must"):
        settings.parse("voice.speech_endpoint", url)
