"""How much is understood, and how soon: espeak-ng speaks to a page in Chromium. Run: python -m tests.bench.voice

The phrases are synthetic and model-labelled. Tune nothing on them; tests/voice/phrases.py is for that.
"""

import os
import statistics
import time
from base64 import b64encode
from contextlib import closing
from itertools import cycle

import numpy as np
import psutil

from tests.bench import measure
from tests.voice.phrases import TUNING
from tests.voice.speaker import HUB, PERFORM, Microphone, spoken
from tests.web.dashboard import Dashboard

AGENTS = (
    "billing",
    "frontend",
    "database migration",
    "tester",
    "shop writer",
    "blog writer",
    "security audit",
)
FOLDERS = ("backend", "examples", "library", "mobile app", "website")
VOICES = (("en-us", 160), ("en-gb", 150), ("en-us+f2", 145), ("en-gb-x-rp+m3", 165))
FIRST = "Please read the notes."  # Already dictated, in the place "drafted".
# Where it is said, the words, and all that must change on the page. Text is compared by its words.
PHRASES = [
    ("dashboard", "Open billing", {"page": "billing"}),
    ("dashboard", "Show the frontend agent", {"page": "frontend"}),
    ("dashboard", "Take me to the tester", {"page": "tester"}),
    ("dashboard", "Open database migration", {"page": "database migration"}),
    ("dashboard", "Bring up the security audit", {"page": "security audit"}),
    ("dashboard", "Could you open the blog writer", {"page": "blog writer"}),
    ("dashboard", "Switch to migration", {"page": "database migration"}),
    ("dashboard", "Agent four", {"page": "tester"}),
    ("dashboard", "Select agent six", {"page": "blog writer"}),
    ("dashboard", "Number seven", {"page": "security audit"}),
    ("dashboard", "The second one", {"page": "frontend"}),
    ("dashboard", "Open number one", {"page": "billing"}),
    ("dashboard", "Open the writer", {"list": "which one"}),
    ("dashboard", "Stop the tester", {"dialog": "close tester"}),
    ("dashboard", "Shut down billing", {"dialog": "close billing"}),
    ("dashboard", "Close agent five", {"dialog": "close shop writer"}),
    ("dashboard", "Filter by security", {"filter": "security"}),
    ("dashboard", "Search for database", {"filter": "database"}),
    ("dashboard", "Show me the schedules", {"page": "schedules"}),
    ("dashboard", "Go to usage", {"page": "usage"}),
    ("dashboard", "Settings please", {"page": "settings"}),
    ("dashboard", "Open the inbox", {"page": "needs you"}),
    ("dashboard", "Show team runs", {"page": "team runs"}),
    ("dashboard", "Create a new agent", {"dialog": "new agent"}),
    ("dashboard", "Start another agent", {"dialog": "new agent"}),
    ("dashboard", "List the commands", {"list": "what you can say"}),
    ("dashboard", "Scroll down", {"turned": "last"}),
    ("dashboard", "Previous page", {"turned": "first"}),
    ("dashboard", "I want to see the billing agent", {"page": "billing"}),
    ("filtered", "Remove the filter", {"filter": ""}),
    ("filtered", "Show every agent", {"filter": ""}),
    ("agent", "Go back", {"page": "dashboard"}),
    ("agent", "Close the pane", {"page": "dashboard"}),
    ("agent", "Back to the dashboard", {"page": "dashboard"}),
    ("agent", "Go to the frontend", {"page": "frontend"}),
    ("agent", "Type update the documentation", {"dictated": "update the documentation"}),
    ("agent", "Type why is the build failing", {"dictated": "why is the build failing"}),
    ("agent", "Say continue with the next step", {"dictated": "continue with the next step"}),
    ("agent", "Dictate remove the old files", {"dictated": "remove the old files"}),
    ("agent", "Ask it to explain the last change", {"dictated": "explain the last change"}),
    ("agent", "Start dictation", {"typing": "stop typing"}),
    ("agent", "Typing on", {"typing": "stop typing"}),
    ("drafted", "Send the prompt", {"dictated": "", "sent": "sent"}),
    ("drafted", "Okay, send it", {"dictated": "", "sent": "sent"}),
    ("drafted", "Go ahead", {"dictated": "", "sent": "sent"}),
    ("form", "Directory two", {"dir": "examples", "name": "examples"}),
    ("form", "Select folder five", {"dir": "website", "name": "website"}),
    ("form", "Open the library", {"dir": "library", "name": "library"}),
    ("form", "Go into mobile app", {"dir": "mobile app", "name": "mobile app"}),
    ("form", "Parent directory", {"dir": "home", "name": "home"}),
    ("form", "Filter by web", {"search": "web"}),
    ("form", "Use codex", {"command": "codex"}),
    ("form", "Set the name to payments", {"name": "payments"}),
    ("form", "Call it helper", {"name": "helper"}),
    ("form", "Change the command to python", {"command": "python"}),
    ("form", "Set the prompt to review the latest changes", {"prompt": "review the latest changes"}),
    ("form", "Cancel", {"dialog": ""}),
    ("form", "Discard the form", {"dialog": ""}),
    ("dashboard", "Turn off the microphone", {"voice": "off"}),
    ("agent", "Stop listening", {"voice": "off"}),
    ("dashboard", "Where did you put my coffee", {}),
    ("dashboard", "The billing meeting is at four", {}),
    ("dashboard", "Never close the tester", {}),
    ("drafted", "Hold on a second", {}),
    ("drafted", "Do not send that yet", {}),
    ("form", "That was a good start", {}),
]
WATCH = """() => {
  const text = (selector) => document.querySelector(selector)?.firstChild?.textContent ?? "";
  const value = (selector) => document.querySelector(selector)?.value ?? "";
  const words = (text) => (text.toLowerCase().match(/\\w+/g) ?? []).join(" ");
  const field = (name) => value(`#draft [name=${name}]`);
  window.shown = () => Object.fromEntries(Object.entries({
    page: text("h1"), dialog: text("#dialog-title"), list: text(".voice-list h2"), filter: value(".search input"),
    dictated: value("#dictation textarea"), typing: text("#voice-typing"), voice: voice.dataset.state,
    sent: text("#voice-outcome") === "Sent." ? "sent" : "", turned: text("#toasts p").match(/first|last/)?.[0] ?? "",
    dir: field("path").split("/").pop(), search: field("search"), name: field("name"), command: field("command"),
    prompt: field("prompt"),
  }).map(([name, value]) => [name, words(value)]));
}"""
# The speech is sent at once, which saves the time that it takes to say. The microphone supplies the pause.
SPEAK = """async ([encoded, wanted]) => {
  const samples = new Int16Array(Uint8Array.from(atob(encoded), (each) => each.charCodeAt(0)).buffer);
  const { stream } = await import("/static/app.js");
  const heard = () => document.querySelector("#voice q")?.textContent;
  toasts.replaceChildren();
  const [before, heardBefore] = [shown(), heard()];
  const sound = new Int16Array(2 + samples.length);
  sound.set(samples, 2);
  new DataView(sound.buffer).setUint32(0, voice.dataset.scene, true);
  const ended = performance.now();
  stream(sound.buffer);
  let watcher;
  const delay = await new Promise((done) => {
    setTimeout(done, 10000);
    watcher = new MutationObserver(() => {
      const now = shown();
      if (wanted.length && wanted.every(([name, value]) => now[name] === value)) done(performance.now() - ended);
      else if (heard() !== heardBefore) setTimeout(done, 1000);
    });
    watcher.observe(document.body, { attributeFilter: ["data-link"] });
  });
  watcher.disconnect();
  return [before, shown(), delay];
}"""
FORM_FIELDS = ("dir", "search", "name", "command", "prompt")


def arrange(page, place, agent, folder):
    steps = [("close_voice_list", {}), ("discard_draft", {}), ("stop_typing", {})]
    steps += [("set_filter", {"text": "writer" * (place == "filtered")})]
    steps += [("edit_dictated", {"agent": agent, "text": FIRST * (place == "drafted")})]
    steps += [("go", {"path": f"/agent/{agent}" if place in ("agent", "drafted") else "/"})]
    if place == "form":
        steps += [("new_agent", {}), ("browse", {"dir": str(folder)})]
    assert (
        page.evaluate(
            f"async (steps) => {{ for (const step of steps) if (!await ({PERFORM})(step)) return step }}",
            steps,
        )
        is None
    )


def trial(page, text, wanted, voice, speed):
    """What changed on the page, and how many milliseconds after the last sound."""
    samples = np.frombuffer(spoken(text, voice, speed), np.int16)
    last = np.flatnonzero(abs(samples) > 100)[-1]
    sound = b64encode(samples[:last].tobytes()).decode()
    before, after, delay = page.evaluate(SPEAK, [sound, list(map(list, wanted.items()))])
    ignored = FORM_FIELDS if before["dialog"] != after["dialog"] else ()
    if after["voice"] == "off":
        ignored = after.keys() - {"voice"}
    return {name: now for name, now in after.items() if now != before[name] and name not in ignored}, delay


def main():
    assert not {text.lower() for _, text, _ in PHRASES} & {text.lower().rstrip(".?") for _, text, _ in TUNING}
    delays, wrong, stray, loads = [], 0, 0, []
    with measure.scratch_deck() as deck:
        deck.env |= HUB
        microphone, folder = Microphone(deck.root / "microphone.wav"), deck.home / "work"
        for name in FOLDERS:
            (folder / name).mkdir(parents=True)
        agent, *_ = [deck.new(name) for name in AGENTS]
        with microphone.browser() as browser, closing(Dashboard(deck, browser)) as web:
            page = web.open()
            page.evaluate(WATCH)
            for (place, text, wanted), (voice, speed) in zip(PHRASES, cycle(VOICES)):
                if page.evaluate("shown().voice") == "off":
                    began = time.monotonic()
                    microphone.turn_on(page)
                    starting = time.monotonic() - began
                arrange(page, place, agent, folder)
                changed, delay = trial(page, text, wanted, voice, speed)
                loads.append(os.getloadavg()[0])
                if changed != wanted or (wanted and delay is None):
                    wrong, stray = wrong + bool(wanted and changed), stray + (not wanted)
                    heard = page.locator("#voice q").all_inner_texts()
                    print(f"  {text!r} ({voice}) was heard as {heard}, and changed {changed}", flush=True)
                elif wanted:
                    delays.append(delay)
            memory = max(each.memory_info().rss for each in psutil.Process(web.process.pid).children()) / 1e6
    commands = sum(bool(wanted) for *_, wanted in PHRASES)
    print(
        f"Understood {len(delays)} of {commands} commands ({len(delays) / commands:.0%}); {wrong} did something else"
    )
    print(
        f"Voice on takes {starting:.1f} s and {memory:.0f} MB; the load average was {statistics.mean(loads):.1f}"
    )
    slow = f"p95 {measure.percentile(delays, 0.95):.0f} ms"
    measure.row("End of speech until the page shows the action", statistics.median(delays), 1000, how=slow)
    measure.row(f"Acted on, of {len(PHRASES) - commands} remarks that were no command", stray, 0, unit="")
    raise SystemExit(bool(measure.missed))


if __name__ == "__main__":
    main()
