"""Teams delegate on real tmux while the daemon, workers and clients are killed, dialogs open and a person types.

Run: python -m tests.chaos [DELEGATIONS [DAEMON_KILLS [SEED]]]. The verdict comes from what the agents
themselves recorded, set against what senders were told.
"""

import itertools
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from dad.core import mailbox
from dad.errors import DadError
from tests.harness import DAD, PATIENCE, Deck
from tests.keyboard import Keyboard

TEAMS = 2
WORKERS = ("coder", "reviewer")
DRAFT = "zqzq"  # No digit, which a dialog would take as an answer.
FAULTS = ("lost", "submitted twice", "misrouted", "dialogs answered", "drafts submitted")


class Chaos:
    def __init__(self, deck, delegations, daemon_kills, seed):
        self.deck, self.delegations, self.daemon_kills, self.seed = deck, delegations, daemon_kills, seed
        deck.env["DOT_AGENT_DECK_DELEGATE_RETRY_SCHEDULE_MS"] = ",".join(["3000"] * 8)
        self.runs = [deck.up() for _ in range(TEAMS)]
        self.members = {run["name"]: run["members"] for run in deck.table("runs")}
        self.environments = {run: deck.pane_env(f"{run}/orchestrator") for run in self.runs}
        self.accepted = {}  # What a sender was told is stored: its token, and the pane it was meant for.
        self.tokens = itertools.count()
        self.done = Counter()
        self.over = threading.Event()
        self.abandoned = False

    def as_orchestrator(self, run, *arguments):
        env = self.deck.env | self.environments[run]
        return subprocess.Popen(
            [DAD, *arguments], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    def drive(self, run, role):
        """Keep one worker busy, as its orchestrator would."""
        chance, worker = random.Random(f"{self.seed} {run} {role}"), self.members[run][role]
        while self.done["delegations"] < self.delegations and not self.abandoned:
            token = f"job-{run}-{role}-{next(self.tokens)}."
            steps = chance.choice(["", "@@think 0.1@@", "@@bash true@@", "@@ask true@@"])
            client = self.as_orchestrator(
                run, "delegate", "--to", role, "--task", f"{token} {steps}@@report {token}@@"
            )
            if chance.random() < 0.1:
                time.sleep(chance.uniform(0, 0.15))
                client.kill()
                self.done["clients killed"] += 1
            complaint = client.communicate()[1]
            if client.returncode == 0:
                self.accepted[token] = worker
                self.done["delegations"] += 1
            elif "pane restart" in complaint:
                self.as_orchestrator(run, "pane", "restart", role).communicate()
            self.await_outcome(run, role, worker)

    def await_outcome(self, run, role, worker):
        give_up = time.monotonic() + PATIENCE
        while owed := [task for task in self.deck.table("tasks") if task["worker"] == worker]:
            if "exited" in owed[0]["told"] and self.told(run, owed[0]["id"]):
                self.as_orchestrator(run, "pane", "restart", role).communicate()
            self.abandoned |= time.monotonic() > give_up
            if self.abandoned:
                return
            time.sleep(0.05)

    def told(self, run, task):
        return [
            each for each in self.deck.prompts(self.members[run]["orchestrator"]) if f"task {task}" in each
        ]

    def kill_daemons(self):
        chance = random.Random(f"{self.seed} daemon")
        for moment in sorted(chance.randrange(self.delegations) for _ in range(self.daemon_kills)):
            while self.done["delegations"] < moment and not self.over.wait(0.01):
                pass
            time.sleep(chance.uniform(0, 0.3))
            self.deck.kill_daemon()
            self.done["daemons killed"] += 1

    def play_the_person(self):
        chance = random.Random(f"{self.seed} person")
        while not self.over.wait(chance.uniform(0, 0.2)):
            agents = self.deck.call("agent.list")
            victim, luck = chance.choice(agents), chance.random()
            if luck < 0.1 and not victim["lead"] and victim["pid"] and victim["status"] != "Exited":
                with suppress(ProcessLookupError):
                    os.kill(victim["pid"], signal.SIGKILL)
                    self.done["workers killed"] += 1
            elif luck < 0.4:
                self.type_a_draft(victim["id"], chance)
            elif luck < 0.6:
                self.send(victim["id"] if victim["lead"] else chance.choice(agents[::3])["id"])
            elif luck < 0.7 and victim["status"] == "WaitingForInput":
                self.send(victim["id"])  # It must wait behind the dialog, so the dialog is left open for now.
                continue
            self.tidy(agents)

    def send(self, agent):
        token = f"note-{next(self.tokens)}."
        self.deck.send(agent, token)
        self.accepted[token] = agent
        self.done["prompts"] += 1

    def type_a_draft(self, agent, chance):
        with Keyboard(self.deck, agent) as keyboard:  # Its end is a killed client, too.
            for letter in DRAFT:
                keyboard.type(letter)
                time.sleep(chance.uniform(0, 0.08))
        self.done["drafts"] += 1

    def tidy(self, agents):
        """Answer what is asked and clear what was typed, as the person would in the end."""
        blocked = {
            each["to"]
            for each in self.deck.table("messages")
            if each["reason"] in (mailbox.DRAFT, mailbox.MIXED)
        }
        for agent in agents:
            if agent["status"] == "WaitingForInput":
                self.deck.tmux("send", "-t", agent["tmux_pane"], "1", "C-u", check=False)
                self.done["dialogs"] += 1
            elif agent["id"] in blocked:
                self.deck.tmux("send", "-t", agent["tmux_pane"], "C-u", check=False)

    def settle(self):
        """Bring back the dead, and let what is in flight arrive."""
        give_up = time.monotonic() + (0 if self.abandoned else PATIENCE)
        while self.deck.table("messages") and time.monotonic() < give_up:
            self.tidy(agents := self.deck.call("agent.list"))
            for agent in agents:
                with suppress(DadError):
                    self.deck.call("agent.restart", agent=agent["id"])
            time.sleep(0.1)

    def run(self):
        with ThreadPoolExecutor(2 + TEAMS * len(WORKERS)) as pool:
            trouble = [pool.submit(self.kill_daemons), pool.submit(self.play_the_person)]
            try:
                list(pool.map(self.drive, *zip(*itertools.product(self.runs, WORKERS), strict=True)))
            finally:
                self.over.set()
            for each in trouble:
                each.result()
        self.settle()
        return self.judge()

    def judge(self):
        found = {fault: [] for fault in FAULTS}
        # A report that quotes a worker's screen does not submit what was on it.
        quoted = re.compile(r"\[UNTRUSTED-WORKER-OUTPUT.*END-UNTRUSTED-WORKER-OUTPUT\]")
        rows = [(row["pane"], quoted.sub("", row["message"]["content"])) for row in self.deck.transcript()]
        tasks = {
            task["title"].split()[0]: task
            for task in self.deck.call("task.list", limit=10 * self.delegations)
        }
        for token, pane in self.accepted.items():
            if token.startswith("note"):
                self.expect(found, rows, token, pane)
            elif token not in tasks:
                found["lost"].append(token)
        for token, task in tasks.items():
            lead = task["sender"]
            if task["state"] == "done":
                self.expect(found, rows, f"[delivery {task['id']}]", task["worker"])
                self.expect(found, rows, f"completed task {task['id']}", lead)
                if [
                    pane for pane, text in rows if f"task {task['id']}" in text and f"REPORT: {token}" in text
                ] != [lead]:
                    found["misrouted"].append(f"the report on {token}")
            else:  # Its worker was killed, and the orchestrator must have heard so.
                self.expect(found, rows, f"pane {task['worker']}, task {task['id']}", lead, once=False)
        deliveries = Counter(id for _, text in rows for id in re.findall(r"\[delivery (d-\w+)\]", text))
        found["submitted twice"] += [id for id, count in deliveries.items() if count > 1]
        found["dialogs answered"] = [
            row for row in self.deck.transcript(kind="answer") if row["message"]["content"] != "1"
        ]
        found["drafts submitted"] = [text for _, text in rows if re.search(r"zq|^[zq]|[zq]$", text)]
        return found

    def expect(self, found, rows, words, pane, once=True):
        panes = [where for where, text in rows if words in text]
        if not panes:
            found["lost"].append(words)
        if once and len(panes) > 1:
            found["submitted twice"].append(words)
        if set(panes) - {pane}:
            found["misrouted"].append(words)


def main(delegations=1000, daemon_kills=100, seed=1):
    with tempfile.TemporaryDirectory() as root:
        deck, began = Deck(root), time.monotonic()
        try:
            chaos = Chaos(deck, delegations, daemon_kills, seed)
            found = chaos.run()
            print(
                f"seed {seed}, {time.monotonic() - began:.0f} s:",
                ", ".join(f"{n} {what}" for what, n in chaos.done.items()),
            )
            print(", ".join(f"{len(cases)} {fault}" for fault, cases in found.items()))
            if failed := any(found.values()) or chaos.abandoned:
                print(
                    {fault: cases[:5] for fault, cases in found.items() if cases}, deck.describe(), sep="\n"
                )
                deck.power_off()
                print(
                    "The deck's files are kept in",
                    shutil.copytree(deck.state, f"{root}-failed", ignore=lambda *_: ["run"], symlinks=True),
                )
        finally:
            deck.close()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
