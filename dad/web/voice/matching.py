"""From words to commands, with no model and no I/O. Whatever fits equally well is returned, for a person to choose."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from dad.web.voice import words
from dad.web.voice.commands import COMMANDS, TEXT, Command
from dad.web.voice.scene import Place, Scene, Thing
from dad.web.voice.words import Words, alike, plain

EXACT, PART, SURE, PLAUSIBLE = 100, 95, 80, 69
CLOSE = 4  # Inexact readings that score within this of the best are as good.
NOUNS = {
    "agent": ("agent",),
    "run": ("run", "orchestration", "team"),
    "host": ("host", "daemon", "deck", "machine"),
    "directory": ("directory", "folder"),
    "mode": ("mode",),
    "program": (),
}
LOWER_CASE = {"filter_agents", "filter_directories", "set_name", "set_command"}  # Nobody speaks capitals.
SENDS_AT_END = re.compile(r"(.*[.?!])\s+(send it|send|submit|press enter)\W*", re.I)
# They hold no dictation, which the model could otherwise copy in place of what was said.
HINTS = {
    Place.FORM: "directory, mode, go up, filter, set the command, name it, start it, discard",
    Place.AGENT: "type, send it, type on, type off, close, undo, voice off",
}
USUAL_HINT = "open, stop, agent, new agent, host, filter, clear filter, next page, undo, voice off"
LONGEST_HINT = 300  # Characters of names.


@dataclass(frozen=True)
class Meaning:
    command: Command
    text: str = ""
    thing: Thing | None = None
    by_number: bool = field(default=False, compare=False)

    @property
    def label(self) -> str:
        if self.thing:
            return self.thing.label(self.by_number)
        return f"{self.command.help}: “{self.text}”" if self.text else f"{self.command.help}."


def hint(scene: Scene) -> str:
    """Whisper spells what it has just read, so it reads the names on show and a few commands."""
    names = ", ".join(dict.fromkeys(thing.name for thing in scene.things))
    return f"Voice commands: {HINTS.get(scene.place, USUAL_HINT)}. Names: {names[:LONGEST_HINT]}."


def understand(said: str, scene: Scene) -> list[Meaning]:
    said = words.without_opening(said)
    here = [command for command in COMMANDS.values() if scene.place in command.where]
    return _best(reading for command in here for reading in _readings(command, said, scene))


def explain(said: str, scene: Scene) -> str:
    """Why words that meant nothing did not."""
    said = words.without_opening(said)
    heard = plain(words.without_thanks(said))
    for command in COMMANDS.values():
        if any(score >= PART for score, _ in _readings(command, said, scene)):
            return f"That works {' or '.join(place for place in Place if place in command.where)}."
    if heard and heard[-1].isdecimal():
        kinds = dict.fromkeys(each.kind for each in scene.numbered if each.number == int(heard[-1]))
        return f"Number {heard[-1]} is " + (f"a {' or a '.join(kinds)} here." if kinds else "not on show.")
    return "That is no command or name here. Say “what can I say”."


def while_typing(said: str) -> list[Meaning]:
    """Everything is dictation, but for a few phrases on their own and a last sentence that sends."""
    heard = plain(words.without_thanks(words.without_opening(said)))
    for id in ("typing_off", "typing_on", "voice_off", "send"):
        if any(alike(heard, phrase) == EXACT for phrase, _ in COMMANDS[id].phrases):
            return [Meaning(COMMANDS[id])]
    if ending := SENDS_AT_END.fullmatch(said):
        return [Meaning(COMMANDS["dictate"], ending[1]), Meaning(COMMANDS["send"])]
    return [Meaning(COMMANDS["dictate"], said)]


def answer(said: str, options: Sequence[Meaning]) -> list[Meaning] | None:
    """The options that these words pick; none if they cancel. None if they are no answer."""
    heard = plain(words.without_thanks(words.without_opening(said)))
    named = [each for each in options if each.thing and _named(heard, each.thing) >= PART]
    if (number := words.number(heard, expected=True)) is not None:
        picked = list(options[-1:] if number == words.LAST else options[number - 1 : number])
        return picked + [
            each for each in named if each.thing and plain(each.thing.name) == heard and each not in picked
        ]
    if " ".join(heard) in (
        "cancel",
        "cancel that",
        "close",
        "never mind",
        "none",
        "none of them",
        "neither",
        "no",
    ):
        return []
    return named or None


def checked(id: str, value: str, said: str, scene: Scene) -> list[Meaning]:
    """What a model says was meant, as far as the scene and the words bear it out."""
    command = COMMANDS.get(id)
    if not command or scene.place not in command.where or (id == "start" and "command" in plain(said)):
        return []
    if command.takes == TEXT:
        return [_with_text(command, text)] if (text := words.quoted(value, said)) else []
    return _best(_things(command, plain(value), scene)) if command.takes else [Meaning(command)]


def _best(readings: Iterable[tuple[float, Meaning]]) -> list[Meaning]:
    found = [(score, meaning) for score, meaning in readings if score >= PLAUSIBLE]
    top = max((score for score, _ in found), default=0)
    return list(dict.fromkeys(meaning for score, meaning in found if score >= top - CLOSE * (top < PART)))


def _readings(command: Command, said: str, scene: Scene) -> Iterator[tuple[float, Meaning]]:
    heard, tokens = plain(words.without_thanks(said)), said.split()
    least = EXACT if command.exact else PLAUSIBLE
    for phrase, more in command.phrases:
        if not more and (score := alike(heard, phrase)) >= least:
            yield score, Meaning(command)
    openings = [phrase for phrase, more in command.phrases if more]
    if command.takes == TEXT:
        fits = [
            (max(alike(plain(" ".join(tokens[:cut])), phrase) for phrase in openings), cut)
            for cut in range(1, min(len(tokens), 6) + 1)
            if plain(tokens[cut - 1])  # An article belongs to the text.
        ]
        score, cut = max(fits, default=(0, 0))
        if score >= max(least, SURE) and tokens[cut:]:
            # A whole phrase, such as "type on", wins.
            yield score - 1, _with_text(command, " ".join(tokens[cut:]))
    elif command.takes:
        for cut in range(min(len(heard), 5)):
            if (score := max(alike(heard[:cut], phrase) for phrase in openings)) >= least:
                for fit, meaning in _things(command, heard[cut:], scene):
                    if cut or fit >= SURE:  # A name with no verb could be any stray word.
                        yield score * fit / EXACT, meaning


def _with_text(command: Command, text: str) -> Meaning:
    if command.id in LOWER_CASE:
        text = re.sub(r"""^["“'](.*?)\.?["”']$""", r"\1", re.sub(r"(?<=[\w\"”'])[.?!]$", "", text)).lower()
    return Meaning(command, text)


def _things(command: Command, heard: Words, scene: Scene) -> Iterator[tuple[float, Meaning]]:
    things = [thing for thing in scene.things if thing.kind == command.takes]
    if scene.agent in things and heard in (("agent",), ("this", "agent")):
        yield EXACT, Meaning(command, thing=scene.agent)
    nouns = NOUNS[command.takes]
    rests: list[tuple[float, Words]] = [(EXACT, heard)]
    if heard and nouns:
        rests.append((max(alike(heard[:1], (noun,)) for noun in nouns), heard[1:]))
        rests.append((max(alike(heard[-1:], (noun,)) for noun in nouns), heard[:-1]))
    for score, rest in rests:
        with_noun = rest != heard
        number = words.number(rest, expected=with_noun)
        for thing in things if score >= PLAUSIBLE else ():
            if thing.number and thing.number == (len(things) if number == words.LAST else number):
                yield score, Meaning(command, thing=thing, by_number=True)
            elif number is None:
                fit = _named(rest, thing) if rest else PART * with_noun
                yield score * fit / EXACT, Meaning(command, thing=thing)
            elif rest == (str(number),) and not with_noun and rest[0] in plain(thing.name):
                yield score, Meaning(command, thing=thing)  # "One" may also mean worker-1.
    yield from ((EXACT, Meaning(command, thing=each)) for each in things if plain(each.name) == heard)


def _named(heard: Words, thing: Thing) -> float:
    name, within = plain(thing.name), plain(thing.within)
    said = set(heard) - {"in", "on", "of", "from"}
    if alike(heard, name) == EXACT:
        return EXACT
    if said & set(name) and said <= {*name, *within}:
        return PART
    return max(alike(heard, name), alike(heard, within + name) if within else 0)
