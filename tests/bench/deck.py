"""The design's targets for hooks, commands, delivery and the daemon. Run: python -m tests.bench.deck [AGENTS...]

With 200 agents, 500 events a second are sent throughout and each latency may be twice its target.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import psutil

from dad import paths, wire
from dad.daemon import kit
from tests.bench.measure import BARE, CLICK, beside, missed, row, scratch_deck, timed
from tests.harness import DAD, TEAM, until

FIVE = TEAM + "".join(
    f'[[orchestrations.roles]]\nname = "{name}"\ncommand = "dad-scripted"\n' for name in ("tester", "writer")
)
PAYLOAD = {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": "x" * 2000}
IDLE_SECONDS = 20
serials = itertools.count()


def fire(socket, pane, payload):
    params = {"pane": pane["DOT_AGENT_DECK_PANE_ID"], "token": pane["DOT_AGENT_DECK_PANE_CAPABILITY"]}
    wire.send(
        socket,
        wire.encode("event", params | {"kind": "scripted", "stamp": time.time_ns(), "payload": payload}),
    )


@contextmanager
def traffic(deck, agents, rate):
    """Tool calls from these agents, at so many events a second."""
    socket, panes, over = (
        deck.path(paths.hook_socket),
        [deck.pane_env(each) for each in agents],
        threading.Event(),
    )

    def send():
        began = time.monotonic()
        for number in itertools.count():
            if over.wait(max(began + number / rate - time.monotonic(), 0)):
                return print(
                    f"({number / (time.monotonic() - began):.0f} events a second were sent meanwhile)"
                )
            step = {
                "hook_event_name": ("PreToolUse", "PostToolUse")[number % 2],
                "tool_use_id": str(number // 2),
            }
            fire(socket, panes[number // 2 % len(panes)], PAYLOAD | step)
        return None

    sender = threading.Thread(target=send if rate else over.wait)
    sender.start()
    try:
        yield
    finally:
        over.set()
        sender.join()


class Rows:
    def __init__(self, deck, slack):
        self.deck, self.slack = deck, slack
        self.lead = deck.pane_env("orchestrator")

    def dad(self, *arguments, env=None, **options):
        return timed([DAD, *arguments], env=self.deck.env | (env or {}), cwd=self.deck.project, **options)

    def command(self, what, sample, extra=0, count=21):
        took, floor = beside(CLICK, sample, count)
        row(what, took, (1.5 * floor + extra) * self.slack, how=f"{took / floor:.2f} K")

    def hook(self):
        command, env = self.deck.path(kit.hook_command, "scripted"), self.deck.pane_env("solo")
        sent = json.dumps(PAYLOAD).encode()
        for what, variables in (("one hook", env), ("one hook, outside a pane", {})):
            took, floor = beside(BARE, lambda: timed(command, shell=True, env=variables, input=sent), 101)  # noqa: B023
            row(what, took, 1.5 * floor * self.slack, how=f"{took / floor:.2f} P")

    def arrival(self, agent, act):
        """From the start of a command until the agent has taken the prompt."""
        self.deck.wait(agent, "orchestrator")
        before, began = len(self.deck.transcript(agent)), time.time()
        act()
        self.deck.wait(agent)
        return (self.deck.transcript(agent)[before]["at"] - began) * 1000

    def send(self):
        def sample(*arguments, **options):
            self.deck.wait("solo")
            return self.dad("send", "solo", *arguments, **options)

        self.command("daemon status", lambda: self.dad("daemon", "status"))
        self.command("send", lambda: sample("hello"))
        self.command("send, 1 MiB", lambda: sample("--file", "-", input=b"x" * 2**20), count=7)
        self.command(
            "send, until an idle agent has it", lambda: self.arrival("solo", lambda: sample("hello")), 50
        )

    def hand_offs(self):
        worker, times = self.deck.pane_env("reviewer"), {"delegate": [], "ack": [], "work-done": []}
        floors = []
        for _ in range(21):
            times["delegate"].append(
                self.dad("delegate", "--to", "reviewer", "--task", "look", env=self.lead)
            )
            self.deck.wait("reviewer")
            times["ack"].append(self.dad("ack", self.deck.table("tasks")[0]["id"], env=worker))
            times["work-done"].append(self.dad("work-done", "--task", "seen", env=worker))
            self.deck.wait("orchestrator")
            floors.append(timed(CLICK))
        for what, samples in times.items():
            took, floor = statistics.median(samples), statistics.median(floors)
            row(what, took, 1.5 * floor * self.slack, how=f"{took / floor:.2f} K")

    def agent_start(self):
        """What the scripted agent needs, on a bare terminal, to start and take a prompt."""
        env = self.deck.env | {"DAD_SCRIPTED_PLUGIN": str(self.deck.state / "kit/scripted-plugin")}
        word, began = f"start-{next(serials)}", time.time()
        master, terminal = os.openpty()
        agent = subprocess.Popen(["dad-scripted", "--", word], env=env, stdin=terminal, stdout=terminal)
        [taken] = until(
            lambda: [each for each in self.deck.transcript() if each["message"]["content"] == word]
        )
        agent.kill()
        agent.wait()
        os.close(master)
        os.close(terminal)
        return (taken["at"] - began) * 1000

    def fresh_worker(self):
        def delegate():
            self.dad("delegate", "--to", "coder", "--task", "@@report done@@", env=self.lead)

        self.arrival("coder", delegate)
        start = statistics.median(self.agent_start() for _ in range(7))
        what = f"delegate, until a fresh worker has it (start {start:.0f})"
        self.command(what, lambda: self.arrival("coder", delegate), start + 100, count=11)

    def team_of_five(self):
        (folder := self.deck.root / "five").mkdir()
        (folder / ".dot-agent-deck.toml").write_text(FIVE)

        def sample():
            began = time.perf_counter()
            self.dad("up", "--dir", folder, "--name", "five")
            self.deck.wait(*self.deck.table("runs")[-1]["members"].values())
            took = (time.perf_counter() - began) * 1000
            self.deck.call("close", target="five")
            return took

        self.command("start a team of five, until all are idle", sample, 300, count=7)

    def recovery(self):
        def sample():
            began = time.perf_counter()
            self.deck.kill_daemon()
            self.deck.daemon_pid()
            return (time.perf_counter() - began) * 1000

        row("kill -9, until the next daemon answers", max(sample() for _ in range(5)), 3000, how="worst of 5")

    def at_rest(self):
        daemon = psutil.Process(self.deck.daemon_pid())
        time.sleep(2)
        before = sum(task.user_time + task.system_time for task in daemon.threads())
        time.sleep(IDLE_SECONDS)
        spent = sum(task.user_time + task.system_time for task in daemon.threads()) - before
        row("daemon memory (RSS)", daemon.memory_info().rss / 1e6, 55 * self.slack, "MB")
        row("daemon idle CPU", 100 * spent / IDLE_SECONDS, 0.3 * self.slack, "%")


def main(count):
    print(f"\n{count} agents")
    with scratch_deck() as deck:
        deck.up()
        deck.new("solo")
        others = [
            deck.call("agent.new", dir=str(deck.project), command="dad-scripted")["id"]
            for _ in range(count - 4)
        ]
        deck.wait(*others)
        rows = Rows(deck, slack=2 if count > 20 else 1)
        with traffic(deck, others, 500 if count > 20 else 0):
            for part in (rows.hook, rows.send, rows.hand_offs, rows.fresh_worker, rows.team_of_five):
                part()
        if count <= 20:
            rows.at_rest()
        rows.recovery()


if __name__ == "__main__":
    for agents in map(int, sys.argv[1:] or (20, 200)):
        main(agents)
    sys.exit(bool(missed))
