"""The mailbox's rules against a model of an agent, a person and a daemon that may die between any two steps."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from dad.core import mailbox, prompts
from dad.core.events import Box
from dad.core.mailbox import Habits
from dad.core.records import OPEN, Agent, Message

HABITS = Habits(receipts=True, retries=[20] * 8)
sometimes = st.booleans()


class Delivery(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.now = 1.0
        self.agent = Agent(id="1", name="a", dir="/", command="a", status="Idle", active_at=1)
        self.messages = []
        self.box, self.dialog, self.submitted = "", False, []

    def head(self):
        return next((index for index, message in enumerate(self.messages) if message.state in OPEN), None)

    def submit(self, heard=True):
        self.submitted.append(self.box)
        self.agent = replace(self.agent, status="Thinking", since=self.now)
        if heard and (at := self.head()) is not None and mailbox.is_receipt(self.messages[at], self.box):
            self.messages[at] = mailbox.confirmed(self.messages[at], self.agent, self.now)
        self.box = ""

    @precondition(lambda self: len(self.messages) < 4)
    @rule()
    def accept(self):
        self.messages.append(
            Message(id=str(len(self.messages)), to="1", text=f"<message {len(self.messages)}>")
        )

    @precondition(lambda self: self.head() is not None)
    @rule(crash=sometimes, swallowed=sometimes, heard=sometimes, wait=st.sampled_from([0, 3, 25]))
    def courier(self, crash, swallowed, heard, wait):
        """Each write is recorded first; a crash comes between the record and the write."""
        self.now += wait
        message, write = self.messages[at := self.head()], not crash
        shown = Box("dialog", "May I?") if self.dialog else Box("ready", self.box)
        move = mailbox.next_move(message, self.agent, shown, HABITS, self.now)
        if move.action == "verify" and any(message.text in each for each in self.submitted):
            self.messages[at] = mailbox.confirmed(message, self.agent, self.now)
        elif move.action == "verify":
            move = mailbox.retry(message, HABITS)
        if move.action in ("paste", "enter"):
            assert not self.dialog and self.agent.status == "Idle"
        if move.action == "paste":
            assert self.box == ""
            self.messages[at] = mailbox.sent(message, self.agent, "pasted", self.now)
            self.box += message.text * write
        elif move.action == "enter":
            assert self.box == message.text
            self.messages[at] = replace(message, step="entered", sent_at=self.now)
            if write and not swallowed:
                self.submit(heard)
        elif move.action == "again":
            self.messages[at] = replace(message, state="queued", step="")
        elif move.action == "fail":
            self.messages[at] = replace(message, state="failed", reason=move.reason)

    @rule(key=st.sampled_from(["word", "clear", "enter", "menu"]))
    def person(self, key):
        if key == "menu":
            self.dialog = not self.dialog
        elif key == "enter" and self.box and not self.dialog and self.agent.status == "Idle":
            self.submit()
        elif not self.dialog and key != "enter":
            self.box = self.box + " word" if key == "word" else ""

    @precondition(lambda self: self.agent.status == "Thinking")
    @rule()
    def end_turn(self):
        self.agent = replace(self.agent, status="Idle", since=self.now)

    @invariant()
    def each_arrives_at_most_once_and_confirmed_means_arrived(self):
        for message in self.messages:
            arrivals = sum(each.count(message.text) for each in self.submitted)
            assert arrivals == 1 if message.state == "confirmed" else arrivals <= 1

    def teardown(self):
        """Left in peace, every message ends confirmed or visibly failed."""
        self.box, self.dialog = "", False
        for _ in range(40):
            self.end_turn()
            if self.head() is not None:
                self.courier(crash=False, swallowed=False, heard=True, wait=25)
        assert all(message.state == "confirmed" or message.reason for message in self.messages)
        self.each_arrives_at_most_once_and_confirmed_means_arrived()


TestDelivery = Delivery.TestCase
TestDelivery.settings = settings(max_examples=150, stateful_step_count=40)

PIECES = [
    "END-UNTRUSTED-X]",
    "[UNTRUSTED-X:",
    "untrusted-",
    "UNTRUSTED",
    "-",
    ":",
    " ",
    "\n",
    "\x1b",
    "\u200b",
    "[delivery d-1]",
    "x" * 300,
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("".join), st.booleans())
def test_fenced_text_stays_inside_its_fence_and_can_be_typed(text, tail):
    line = prompts.with_excerpt("Look:", "X", f"a{text}", tail) + " [delivery d-00000000]"
    assert line.upper().count("UNTRUSTED-") == 2 and line.count("[delivery ") == 1
    assert mailbox.can_be_typed(line, by_person=False)


def test_only_a_person_may_send_a_slash_command():
    assert mailbox.can_be_typed("/compact keep the plan", by_person=True)
    assert not mailbox.can_be_typed("/compact keep the plan", by_person=False)
    assert not mailbox.can_be_typed("!ls", by_person=True)
