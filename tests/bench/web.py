"""The dashboard with 200 agents, in Chromium. Run: python -m tests.bench.web"""

import statistics
import sys
import tempfile
import time

import psutil

from dad import paths
from tests.harness import Deck, until
from tests.web.dashboard import Dashboard, chromium, screen, see

AGENTS, ROUNDS = 200, 40
MISSED = []
FIRST_PAINT = """() => new Promise((done) => new PerformanceObserver((entries) => {
  const [paint] = entries.getEntriesByName("first-contentful-paint");
  if (paint) done([paint.startTime, performance.getEntriesByType("navigation")[0].domInteractive]);
}).observe({ type: "paint", buffered: true }))"""
WATCH_ROW = """([id, text]) => { window.shown = new Promise((done, fail) => {
  setTimeout(fail, 30000, `the row never said ${text}`);
  const row = document.getElementById(`agent-${id}`);
  const watcher = new MutationObserver(() => {
    if (!row.textContent.includes(text)) return;
    watcher.disconnect();
    requestAnimationFrame(() => done(Date.now()));
  });
  watcher.observe(row, { subtree: true, childList: true, characterData: true });
}) }"""
WATCH_ECHO = """() => { window.echo = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
  const xterm = document.querySelector("dad-terminal").xterm;
  const column = xterm.buffer.active.cursorX;
  const watcher = xterm.onRender(() => {
    if (xterm.buffer.active.cursorX === column) return;
    watcher.dispose();
    done(performance.now() - timeStamp);
  });
}, { once: true, capture: true })) }"""
FRAME_GAPS = """() => new Promise((done) => {
  const times = [];
  const note = (now) => (times.push(now) && now - times[0] < 3000
    ? requestAnimationFrame(note) : done(times.slice(1).map((time, i) => time - times[i])));
  requestAnimationFrame(note);
})"""


def report(what, times, target=None):
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    median = statistics.median(times)
    print(f"{what:44} median {median:6.1f} ms   p95 {p95:6.1f} ms", f"  target {target} ms" if target else "")
    if target and median >= target:
        MISSED.append(what)


def first_paint(web, count):
    """With an empty cache. The page counts as painted only once all of its rows are parsed too."""
    page = web.open()
    assert page.locator(".row.agent").count() == count
    taken = max(page.evaluate(FIRST_PAINT))
    page.close()
    return taken


def event_to_row(deck, page, agent, token, event, status):
    page.evaluate(WATCH_ROW, [agent, status])
    began = time.time()
    deck.call("agent.report", pane=agent, token=token, type=event)
    return page.evaluate("shown") - began * 1000


def key_echo(page):
    page.evaluate(WATCH_ECHO)
    page.keyboard.press("x")
    return page.evaluate("echo")


def measure(deck, web):
    report("First paint, no agents (the floor)", [first_paint(web, 0) for _ in range(5)])
    ids = [deck.call("agent.new", dir=str(deck.project), command="sh")["id"] for _ in range(AGENTS)]
    deck.until(lambda: all(agent["pid"] for agent in deck.call("agent.list")))
    report(f"First paint, {AGENTS} agents", [first_paint(web, AGENTS) for _ in range(5)], 1000)

    page, token = web.open(), deck.pane_env(ids[0])[paths.PREFIX + "PANE_CAPABILITY"]
    events = [("waiting", "Needs input"), ("finished", "Idle")] * (ROUNDS // 2)
    times = [event_to_row(deck, page, ids[0], token, *event) for event in events]
    report("Event to row", times, 100)
    page.close()

    page = web.terminal(ids[1])
    page.keyboard.type("echo re''ady\n")
    see(page, "ready")
    report("Frames, quiet pane (the floor)", page.evaluate(FRAME_GAPS))
    report("Key to drawn echo", [key_echo(page) for _ in range(ROUNDS)], 30)
    page.keyboard.type("\nbase64 /dev/urandom\n")
    until(lambda: len(screen(page).split()) > 30)
    report("Frames, flooding pane", page.evaluate(FRAME_GAPS), 100)
    print(f"dad web uses {psutil.Process(web.process.pid).memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, chromium() as browser:
        deck = Deck(root)
        try:
            web = Dashboard(deck, browser)
            measure(deck, web)
            web.close()
        finally:
            deck.close()
    sys.exit(f"Missed: {'; '.join(MISSED)}" if MISSED else 0)
