"""Spoken words: their plain form, the numbers among them, and how alike two phrases sound."""

import re
from functools import lru_cache
from itertools import product

from rapidfuzz import fuzz

Words = tuple[str, ...]
LAST = -1

_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"  # noqa: E501
_FIRSTS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"  # noqa: E501
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: value for row in (_ONES, _FIRSTS) for value, word in enumerate(row.split(), 1)} | {
    form: 10 * value for value, word in enumerate(_TENS.split(), 2) for form in (word, word[:-1] + "ieth")
}
_MISHEARD = {"won": "1", "to": "2", "too": "2", "free": "3", "tree": "3", "for": "4", "ate": "8"}
_POLITE = re.compile(
    r"^(?:\W*\b(?:ok|okay|please|now|hey|um|uh|(?:can|could|would) you)\b[\s,.]+)+(?=\w)", re.I
)
_THANKS = re.compile(r"(?<=\w)[\s,.]+(?:please|thanks|thank you|ok|okay)\W*$", re.I)
_SOUNDS = {"ph": "f", "th": "f", "[cs]h|j": "x", "c(?=[eiy])|z": "s", "[cqg]": "k", "d": "t", "b": "p", "v": "f",
           "m": "n", "(?<=.)e$|h": "", "[aeiouyw]+": "a", r"(\D)\1+": r"\1"}  # fmt: skip


@lru_cache(4096)
def plain(text: str) -> Words:
    """Lower case, with no punctuation or articles, and numbers as digits."""
    text = re.sub(r"(?<=\d)(st|nd|rd|th)\b|['’]", "", text.casefold())
    found: list[str] = []
    last = ""
    for word in re.findall(r"\d+|[^\W\d_]+", text):
        if last in _TENS.split() and _NUMBERS.get(word, 10) < 10:
            found[-1] = str(_NUMBERS[last] + _NUMBERS[word])
        elif word != "the":
            found.append(str(_NUMBERS.get(word, word)))
        last = word
    return tuple(found)


def without_opening(text: str) -> str:
    return _POLITE.sub("", text)


def without_thanks(text: str) -> str:
    return _THANKS.sub("", text)


def number(words: Words, expected: bool = False) -> int | None:
    """From "3", "number three", "the third one" or "the last one". Where one is expected, "for" is 4."""
    if words[:1] in (("number",), ("option",)):
        words, expected = words[1:], True
    if not words or words[1:] not in ((), ("1",)):
        return None
    word = _MISHEARD.get(words[0], words[0]) if expected else words[0]
    return LAST if word == "last" else int(word) if word.isdecimal() else None


@lru_cache(4096)
def _sound(word: str) -> str:
    for letters, sound in _SOUNDS.items():
        word = re.sub(letters, sound, word)
    return word


def alike(heard: Words, known: Words) -> float:
    """100 for the same letters, however they are split into words. What only sounds alike gets 90 at most."""
    if "".join(heard) == "".join(known):
        return 100
    if list(filter(str.isdecimal, heard)) != list(filter(str.isdecimal, known)):
        return 0
    spelling = fuzz.ratio("".join(heard), "".join(known))
    sound = fuzz.ratio("".join(map(_sound, heard)), "".join(map(_sound, known)))
    return 0.3 * spelling + 0.6 * sound


def expand(pattern: str) -> list[str]:
    """Every reading of "(open|show) (me|) it"."""
    choices = (part.split("|") for part in re.split(r"[()]", pattern))
    return [" ".join("".join(parts).split()) for parts in product(*choices)]


def quoted(part: str, whole: str) -> str:
    """The stretch of `whole` that is `part`, word for word, as `whole` spells it. Empty if there is none."""
    pattern = r"\s+".join(map(re.escape, part.split()))
    found = re.search(rf"(?<![^\s\"“,:]){pattern}(?=[.,!?\"”]*(\s|$))", whole, re.I)
    return found[0] if found else ""
