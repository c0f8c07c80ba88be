"""From sound to words: finding each utterance in a stream, and transcribing it."""

import io
import os
import re
import wave
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.vad import get_vad_model
from numpy.typing import NDArray

from dad.config.voice import Service
from dad.errors import DadError
from dad.web.voice import endpoints, weights

Sound = NDArray[np.float32]
Transcribe = Callable[[Sound, str], str]  # With a hint: text that is like what may be said.

RATE = 16_000
FRAME, CONTEXT = 512, 64  # Samples. The lengths below are in frames, of 32 ms.
LEAD_IN = 10
SHORTEST = 5  # Any less speech is a click or a cough.
BREATH, PAUSE = 6, 19  # After a breath the model starts on what it has; a pause ends the utterance.
SHORT, LONGEST = 150, 900  # Whisper hears 30 s at a time.
STARTS, GOES_ON = 0.5, 0.35  # The probability of speech.


class Detector:
    """Silero's model, which says how likely a frame is to be speech."""

    def __init__(self) -> None:
        self._session = get_vad_model().session
        self._h = self._c = np.zeros((1, 1, 128), np.float32)
        self._window: Sound = np.zeros(CONTEXT, np.float32)

    def __call__(self, frame: Sound) -> float:
        self._window = np.concatenate([self._window[-CONTEXT:], frame])
        inputs = {"input": self._window[None], "h": self._h, "c": self._c}
        chance, self._h, self._c = self._session.run(None, inputs)
        return float(chance.item())


@dataclass(frozen=True)
class Heard:
    text: str  # Empty for noise.
    scene: int  # What the page showed as it began.
    cut: bool


class Utterances:
    def __init__(self, transcribe: Transcribe, eager: bool) -> None:
        """An eager one transcribes during the pause, and wastes that work if the speaker goes on."""
        self.hint = ""
        self._transcribe, self._eager, self._detect = transcribe, eager, Detector()
        self._rest = b""
        self._before: deque[Sound] = deque(maxlen=LEAD_IN)
        self._frames: list[Sound] = []
        self._scene = self._voiced = self._quiet = 0
        self._text: str | None = None

    def feed(self, pcm: bytes, scene: int) -> Iterator[Heard | None]:
        """Takes 16-bit samples. Yields None as a sound begins, and what was heard when it has ended."""
        self._rest += pcm
        while len(self._rest) >= 2 * FRAME:
            frame = np.frombuffer(self._rest, "<i2", FRAME) / np.float32(32_768)
            self._rest = self._rest[2 * FRAME :]
            voiced = self._detect(frame) >= (GOES_ON if self._frames else STARTS)
            if voiced and not self._frames:
                self._frames, self._scene, self._voiced = list(self._before), scene, 0
                self._before.clear()
                yield None
            elif not self._frames:
                self._before.append(frame)
                continue
            self._frames.append(frame)
            if voiced:
                self._voiced, self._quiet, self._text = self._voiced + 1, 0, None
            else:
                self._quiet += 1
            if self._quiet == BREATH and self._eager and len(self._frames) <= SHORT:
                self._text = self._words()
            if self._quiet == PAUSE or len(self._frames) == LONGEST:
                yield Heard(
                    self._words() if self._text is None else self._text, self._scene, self._quiet < PAUSE
                )
                self._frames = []

    def _words(self) -> str:
        if self._voiced < SHORTEST:
            return ""
        text = self._transcribe(np.concatenate(self._frames), self.hint)
        text = re.sub(r"^\s*(\[.*\]|\(.*\)|\*.*\*)\W*$", "", text)  # Whisper's way to describe a noise.
        return " ".join(text.split()) if any(map(str.isalnum, text)) else ""


def listen(service: Service, report: weights.Report) -> Utterances:
    if service.endpoint:
        endpoints.require_key(service)
        return Utterances(lambda sound, _: endpoints.transcribe(service, _wav(sound)), eager=False)
    try:
        folder = weights.prepare(service.model, report)
        model = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=min(4, os.cpu_count() or 1))
    except DadError:
        raise
    except Exception as error:  # Each of four libraries has its own for a damaged file.
        raise DadError(f"cannot load the speech model {service.model}: {error}") from None

    def transcribe(sound: Sound, hint: str) -> str:
        segments, _ = model.transcribe(
            sound, "en", beam_size=3, temperature=0, initial_prompt=hint or None, without_timestamps=True,
            max_new_tokens=12 + 7 * len(sound) // RATE,
        )  # fmt: skip
        # Text that compresses this well is the model repeating itself.
        return "".join(each.text for each in segments if each.compression_ratio < 2.4)

    return Utterances(transcribe, eager=True)


def _wav(sound: Sound) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes((sound * 32_768).astype("<i2").tobytes())
    return file.getvalue()
