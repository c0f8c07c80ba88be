"""One tab's voice: what it is doing, and what each utterance does to it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from copy import copy
from dataclasses import dataclass
from typing import Any, Literal

from dad.config import settings
from dad.errors import DadError
from dad.web import actions
from dad.web.actions.table import Kind
from dad.web.render import link
from dad.web.tab import Draft, Tab
from dad.web.voice import matching, scene
from dad.web.voice.commands import COMMANDS, VALUE
from dad.web.voice.ear import Ear
from dad.web.voice.matching import Meaning
from dad.web.voice.scene import Place, Scene, Thing

SECONDS = {"send": 5, "choice": 20, "undo": 10, "rest": 2}
MOST_CHOICES = 9
REMEMBERED_SCENES = 500
NOTHING = Scene(Place.DIALOG)


@dataclass(frozen=True)
class Snapshot:
    """All that a command can change and undo can put back."""

    path: str
    filter: str
    host: str
    form: bool
    draft: Draft
    dictated: dict[str, str]


class Voice:
    commands, seconds = COMMANDS, SECONDS

    def __init__(self, tab: Tab) -> None:
        self.tab = tab
        self.state: Literal["off", "loading", "on"] = "off"
        self.heard, self.outcome, self.failed = "", "", False
        self.scenes = {0: NOTHING}  # By serial number, which the page sends back with its sound.
        self.serial = 0
        self.dictated: dict[str, str] = {}  # By agent. It is kept until it is sent or discarded.
        self.typing = self.helping = False
        self.choices: list[Meaning] = []
        self.deadlines: dict[str, float] = {}
        self.quiet = asyncio.Event()  # Nobody is speaking, and nothing is being worked out.
        self.quiet.set()
        self._timers: dict[str, asyncio.Task[None]] = {}
        self._listening: asyncio.Task[None] | None = None
        self._ear: Ear | None = None
        self._asked_at = 0
        self._unfinished = "", 0
        self._undo: tuple[Snapshot, Snapshot] | None = None  # Before and after.

    @property
    def scene(self) -> Scene:
        return self.scenes[self.serial]

    def report(self, outcome: str, failed: bool = False) -> None:
        self.outcome, self.failed = outcome[:1].upper() + outcome[1:], failed
        self.tab.stale.set()

    def turn_on(self) -> None:
        if self.state == "off":
            self.state, self.heard = "loading", ""
            self.report("Loading the speech model…")
            self._listening = asyncio.create_task(self._listen())

    def turn_off(self, why: str = "") -> None:
        if self.state == "off":
            return
        self.state, self.heard, self._ear = "off", "", None
        self.typing = self.helping = False
        self.choices = []
        self.drop_pending_words()
        self.quiet.set()
        self.stop_timers(*self._timers)
        self.report(why, failed=bool(why))
        if self._listening:
            self._listening.cancel()

    def feed(self, message: bytes) -> None:
        try:
            if self._ear:
                self._ear.feed(message)
        except DadError as error:
            self.turn_off(str(error))

    async def _listen(self) -> None:
        try:
            chosen = (await asyncio.to_thread(settings.load)).voice
            async with Ear.open(chosen.service("speech")) as ear:
                async for event, fields in ear.events():
                    if event == "progress":
                        self.report(fields["text"])
                    elif event == "ready":
                        self.state, self._ear = "on", ear
                        self.look()
                        self._send_hint()
                        self.report("Listening. Say “what can I say”.")
                    elif event == "began":
                        self.quiet.clear()
                    else:
                        await asyncio.shield(self.hear(**fields))  # Voice off cuts no action short.
        except DadError as error:
            self.turn_off(str(error))
        except Exception:
            logging.exception("voice failed")
            self.turn_off("Something went wrong; dad web has printed the details.")

    def look(self) -> None:
        """Take note of what the tab shows now. Nothing that was begun in one view carries over to another."""
        before = self.scene
        if self.state != "on" or (now := scene.of(self.tab)) == before:
            return
        self._note(now)
        if now.view != before.view:
            if self.typing or "send" in self.deadlines:
                self.report(
                    "Dictation has ended, because the screen changed. Nothing more is sent.", failed=True
                )
            self.typing, self.choices = False, []
            self.stop_timers("send", "choice")
        self._send_hint()

    def drop_pending_words(self) -> None:
        """Nothing that has been said but not yet worked out will run."""
        self._note(NOTHING)

    def _note(self, shown: Scene) -> None:
        self.serial += 1
        self.scenes[self.serial] = shown
        self.scenes.pop(self.serial - REMEMBERED_SCENES, None)

    def _send_hint(self) -> None:
        if self._ear:
            self._ear.tell(hint="" if self.typing else matching.hint(self.scene))

    async def hear(self, text: str, scene: int, cut: bool = False) -> None:
        """Act on an utterance that began while the page showed that scene."""
        try:
            if text:
                self.heard = text
                self.stop_timers("send")
                self.report("")
                await self._understand(text, scene)
                if cut:
                    self.report(f"{self.outcome} That reached the limit of 30 seconds.", self.failed)
        except DadError as error:
            self.report(str(error), failed=True)
        finally:
            self.quiet.set()

    async def _understand(self, text: str, serial: int) -> None:
        if not text.isprintable():
            raise DadError("That came with an invisible character, so nothing was done.")
        picked = matching.answer(text, self.choices) if self.choices else None
        self.close_choices()
        if self.typing:
            for meaning in matching.while_typing(text):
                await self._run(meaning, serial)
        elif picked is None:
            await self._obey(text, serial)
        else:
            await self._settle(picked, self._asked_at)

    async def _obey(self, text: str, serial: int) -> None:
        """Words that make no command are kept for a moment, in case the rest follows."""
        seen = self.scenes.get(serial, self.scene)
        found = matching.understand(text, seen)
        if "rest" in self.deadlines:
            self.stop_timers("rest")
            start, began = self._unfinished
            joined = matching.understand(whole := f"{start.rstrip('.,…')} {text}", seen)
            if joined and (joined[0].text or not found):  # After "type", even "close" is text.
                found, self.heard, serial = joined, whole, began
        if not found:
            self._require_same_view(serial)  # They may have been dictation, which no model is sent.
            found = await self._ask_model(text, seen)
        if found:
            await self._settle(found, serial)
            return

        async def give_up() -> None:
            self.report(matching.explain(text, seen), failed=True)

        self._unfinished = text, serial
        self._start_timer("rest", give_up)

    async def _ask_model(self, text: str, seen: Scene) -> list[Meaning]:
        chosen = (await asyncio.to_thread(settings.load)).voice
        if not (service := chosen.service("commands")).endpoint:
            return []
        from dad.web.voice import endpoints

        offered = {
            id: {"does": each.help, "example": each.example, "takes": each.takes}
            for id, each in COMMANDS.items()
            if seen.place in each.where
        }
        question: dict[str, Any] = {"heard": text, "commands": offered}
        if chosen.names == "shared":
            question["names"] = [thing.label(numbered=True) for thing in seen.things]
        id, value = await asyncio.to_thread(endpoints.interpret, service, chosen.max_tokens, question)
        return matching.checked(id, value, text, seen)

    async def _settle(self, found: list[Meaning], serial: int) -> None:
        if not found:
            self.report("Nothing was chosen.")
        elif len(found) == 1:
            await self._run(found[0], serial)
        elif len(found) <= MOST_CHOICES:
            self._ask(found, serial)
        else:
            raise DadError(f"{len(found)} things fit that. Say which, by name or number.")

    def _ask(self, found: list[Meaning], serial: int) -> None:
        self._require_unchanged(found[0], serial)
        self.choices, self._asked_at, self.helping = found, serial, False
        self.report("Which one?")

        async def expire() -> None:
            self.choices = []
            self.report("Nothing was chosen.")

        self._start_timer("choice", expire)

    async def choose(self, number: int) -> None:
        options = self.choices
        self.close_choices()
        if not 1 <= number <= len(options):
            raise DadError("That list has closed. Say the command again.")
        await self._run(options[number - 1], self._asked_at)

    def close_choices(self) -> None:
        self.choices = []
        self.stop_timers("choice")

    def _require_same_view(self, serial: int) -> list[Scene]:
        """The scenes since that one."""
        self.look()
        seen = self.scenes.get(serial)
        since = [each for number, each in self.scenes.items() if number > serial]
        if not seen or any(each.view != seen.view for each in since):
            raise DadError("The screen changed as you spoke, so nothing was done. Say it again.")
        return since

    def _require_unchanged(self, meaning: Meaning, serial: int) -> None:
        if meaning.command.id in ("voice_off", "typing_off", "help"):
            return
        since = self._require_same_view(serial)
        if thing := meaning.thing:
            if meaning.by_number and any(thing not in each.things for each in since):
                raise DadError("The numbers changed as you spoke, so nothing was chosen. Say it again.")
            if thing.identity not in (each.identity for each in self.scene.things):
                raise DadError(f"{thing.name} has gone or been replaced, so nothing was done.")

    async def _run(self, meaning: Meaning, serial: int) -> None:
        self._require_unchanged(meaning, serial)
        command, thing, before = meaning.command, meaning.thing, self._snapshot()
        value = thing.id if thing else meaning.text
        self.helping &= command.id in ("close", "next_page", "previous_page")
        if command.action:
            arguments = {name: value if each is VALUE else each for name, each in command.arguments.items()}
            await self._perform(command.action, **arguments)
            self.report(meaning.label)
        else:
            method: Callable[..., Awaitable[None]] = getattr(self, command.id)
            await (method(value) if command.takes else method())
        self.look()
        if command.id in ("send", "start", "undo"):
            self.stop_timers("undo")
        elif (after := self._snapshot()) != before:
            self._undo = before, after
            self._start_timer("undo")

    async def _perform(self, action: str, /, **arguments: Any) -> None:
        if actions.ACTIONS[action].kind is Kind.DECIDE:
            await self.decide()
        await actions.perform(self.tab, action, arguments)

    def _start_timer(self, name: str, then: Callable[[], Coroutine[Any, Any, None]] | None = None) -> None:
        async def wait() -> None:
            await asyncio.sleep(SECONDS[name])
            await self.quiet.wait()  # Words that are on their way may call it off.
            del self._timers[name], self.deadlines[name]
            self.tab.stale.set()
            try:
                if then:
                    await then()
            except DadError as error:
                self.report(str(error), failed=True)

        self.stop_timers(name)
        self._timers[name], self.deadlines[name] = asyncio.create_task(wait()), time.time() + SECONDS[name]

    def stop_timers(self, *names: str) -> None:
        for name in self._timers.keys() & names:
            self._timers.pop(name).cancel()
            del self.deadlines[name]
        self.tab.stale.set()

    def _snapshot(self) -> Snapshot:
        tab, form = self.tab, scene.of(self.tab).place is Place.FORM
        return Snapshot(
            tab.path, tab.filter, tab.preferences.host, form, copy(tab.draft), dict(self.dictated)
        )

    def _agent(self) -> Thing:
        if not self.scene.agent:
            raise DadError("This agent is not running, so it takes no prompt.")
        return self.scene.agent

    async def send_dictated(self, agent: str) -> None:
        self.stop_timers("send", "undo")
        if not (text := self.dictated.pop(agent, "").strip()):
            raise DadError("Nothing has been dictated.")
        try:
            await self._perform("send", agent=agent, text=text)
        except DadError:
            self.dictated[agent] = f"{text} {self.dictated.get(agent, '')}".strip()
            raise
        self.report("Sent.")

    # The commands that are not one of the dashboard's actions.

    async def help(self) -> None:
        self.helping = True

    async def close(self) -> None:
        if self.helping:
            self.helping = False
        elif self.tab.dialog:
            await self._perform("close_dialog")
        elif self.scene.place is Place.DASHBOARD:
            raise DadError("Nothing is open.")
        else:
            await self._perform("go", path="/")
        self.report("Closed.")

    async def undo(self) -> None:
        if not self._undo or "undo" not in self.deadlines or self._undo[1] != self._snapshot():
            raise DadError("There is nothing to undo.")
        before, after = self._undo
        self.stop_timers("undo", "send")
        self.dictated, self.tab.draft = before.dictated, before.draft
        await self._perform("set_filter", text=before.filter)
        if before.host != after.host:
            await self._perform("choose_host", host=before.host)
        if before.path != after.path:
            await self._perform("go", path=before.path)
        await self._perform("new_agent" if before.form else "close_dialog")
        self.report("Undone.")

    async def next_page(self) -> None:
        self.tab.tell("turn", by=1)

    async def previous_page(self) -> None:
        self.tab.tell("turn", by=-1)

    async def voice_off(self) -> None:
        self.turn_off()

    async def open_run(self, run: str) -> None:
        await self._perform("go", path=link("run", run))

    async def dictate(self, text: str) -> None:
        agent, serial = self._agent(), self.serial
        self.dictated[agent.id] = f"{self.dictated.get(agent.id, '')} {text}".lstrip()
        if not self.typing:
            self._start_timer("send", lambda: self._run(Meaning(COMMANDS["send"]), serial))

    async def send(self) -> None:
        await self.send_dictated(self._agent().id)

    async def typing_on(self) -> None:
        self._agent()
        self.typing = True
        self._send_hint()

    async def typing_off(self) -> None:
        self.typing = False
        self._send_hint()
        self.report("Typing is off.")

    async def decide(self, _: str = "") -> None:
        raise DadError("Approving, denying and confirming need a click.", "forbidden")
