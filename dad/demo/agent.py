"""A scripted stand-in for a coding agent: a real terminal program that fires hooks and runs real commands.

It has no model. A prompt, or the task file that a prompt points at, is its script, made of `@@STEP TEXT@@`:

    say TEXT        reply               bash COMMAND      run a command      ask COMMAND   run it once approved
    read FILE       read a file         write FILE TEXT   write a file       question TEXT ask the user
    think SECONDS   take its time       until FILE        work until the file exists
    report TEXT     dad work-done       delegate ROLE TEXT   dad delegate; %%STEP%% in TEXT is the worker's
    error TEXT      fail the turn       limit TEXT        hit a usage limit  exit STATUS   end the process
    compact         compact             flood BYTES       get a huge tool result
    background      end the turn with work still running

`--replies FILE` is a JSON list of [PATTERN, SCRIPT], for prompts with no script of their own. `--trust` opens
with a dialog. `--swallow enter,prompt,receipt,resume` loses one of each, as real agents sometimes do. It runs
on the standard library alone, so that it starts quickly.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import termios
import textwrap
import threading
import time
import tty
import unicodedata
from queue import SimpleQueue

STEP = re.compile(r"@@(\w+) ?(.*?)@@", re.S)
POINTER = re.compile(r"((?:/\S*/)?\.dot-agent-deck/(?:r\d+/)?(?:worker-task|message)-.+?\.md)")
KEY = re.compile(r"\x1b\[200~(.*?)\x1b\[201~|\x1b\[(?!200~)[0-9;<]*[A-Za-z~]|\x1b(?!\[)|[^\x1b]", re.S)
BOLD, DIM, GREEN, BLUE, RED, PLAIN = "\x1b[1m", "\x1b[2m", "\x1b[32m", "\x1b[34m", "\x1b[31m", "\x1b[0m"


class TurnOver(Exception):
    pass


def option(name: str) -> str:
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv[:-1] else ""


def cells(text: str, width: int) -> list[str]:
    """Text cut into rows that fit."""
    rows, used = [""], 0
    for character in text:
        size = 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if character == "\n" or used + size > width:
            rows, used = [*rows, ""], 0
        if character != "\n":
            rows[-1], used = rows[-1] + character, used + size
    return rows


class Terminal:
    """The conversation, above an input box or a dialog."""

    def __init__(self) -> None:
        self.said: list[tuple[str, str, str]] = []
        self.draft = self.dialog = ""
        self.busy = self.started = False
        self._lock = threading.RLock()

    def show(self, mark: str, text: str, style: str = "") -> None:
        self.said = [*self.said[-100:], (mark, re.sub(r"[\x00-\x09\x0b-\x1f]", " ", text[:2000]), style)]
        self.draw()

    def draw(self) -> None:
        if not self.started and not self.dialog:
            os.write(1, b"\x1b[2J")
            return
        with self._lock:
            width, height = os.get_terminal_size()
            rows = []
            for mark, text, style in self.said[-height:]:
                lines = [row for line in text.split("\n") for row in textwrap.wrap(line, max(width - 4, 8))]
                rows += [""] * bool(mark.strip()) + [
                    f"{' ' if i else mark} {style}{row}{PLAIN}" for i, row in enumerate(lines)
                ]
            rule = f"{DIM}{'─' * width}{PLAIN}"
            if self.dialog:
                asked = [f" {BOLD}{row}{PLAIN}" for row in cells(self.dialog, width - 2)]
                foot = [
                    rule,
                    *asked,
                    "",
                    " Do you want to proceed?",
                    f" {BLUE}❯ 1. Yes{PLAIN}",
                    "   2. No",
                    "",
                    f" {DIM}Esc to cancel{PLAIN}",
                ]
            else:
                box = [("  " if i else "❯\xa0") + row for i, row in enumerate(cells(self.draft, width - 3))]
                foot = [
                    rule,
                    *box,
                    rule,
                    f"  {DIM}{'esc to interrupt' if self.busy else 'scripted agent, no model'}{PLAIN}",
                ]
            room = max(height - len(foot) - 1, 0)
            rows = rows[max(len(rows) - room, 0) :]
            rows = [*rows, *[""] * (room - len(rows) + 1), *foot][-height:]
            os.write(1, ("\x1b[H" + "\r\n".join(f"\x1b[2K{row}" for row in rows)).encode(errors="replace"))


class Agent:
    def __init__(self) -> None:
        plugin = option("--plugin-dir") or os.environ["DAD_SCRIPTED_PLUGIN"]
        with open(f"{plugin}/hooks/hooks.json") as file:
            self.hook = json.load(file)["hooks"]["Stop"][0]["hooks"][0]["command"]
        self.session = option("--resume") or os.urandom(8).hex()
        folder = next(
            each for each in (os.path.dirname(plugin), os.environ["HOME"]) if os.access(each, os.W_OK)
        )
        self.transcript = f"{folder}/scripted-{self.session}.jsonl"
        self.terminal = Terminal()
        self.prompts: SimpleQueue[str] = SimpleQueue()
        self.answers: SimpleQueue[bool] = SimpleQueue()
        self.interrupted = threading.Event()
        self.turn = ""
        self.faults = option("--swallow").split(",")

    def swallows(self, fault: str) -> bool:
        if found := fault in self.faults:
            self.faults.remove(fault)
        return found

    def fire(self, event: str, **fields: object) -> str:
        payload = {"hook_event_name": event, "session_id": self.session, "transcript_path": self.transcript}
        sent = json.dumps({**payload, "prompt_id": self.turn, **fields})
        return subprocess.run(self.hook, shell=True, input=sent, text=True, capture_output=True).stdout

    def record(self, kind: str, text: str) -> None:
        row = {"type": kind, "message": {"content": text}, "pane": os.environ.get("DOT_AGENT_DECK_PANE_ID")}
        with open(self.transcript, "a") as file:
            file.write(json.dumps({**row, "session": self.session, "at": time.time()}) + "\n")

    def press(self, key: str, pasted: str | None) -> None:
        screen = self.terminal
        if screen.dialog:
            if key in ("1", "\r", "2", "\x1b"):  # As in most agents, a stray Enter approves.
                self.record("answer", key)
                screen.dialog = ""
                self.answers.put(key in ("1", "\r"))
        elif pasted is not None or key.isprintable() or key in ("\n", "\x1b[13;2u"):
            screen.draft += (
                pasted.replace("\r", "\n") if pasted is not None else key if key.isprintable() else "\n"
            )
        elif key == "\r" and screen.draft.strip() and not self.swallows("enter"):
            if not self.swallows("prompt"):
                screen.busy = True
                self.prompts.put(screen.draft)
            screen.draft = ""
        elif key in ("\x7f", "\x15", "\x03"):
            screen.draft = screen.draft[:-1] if key == "\x7f" else ""
        elif key == "\x1b" and screen.busy:
            self.interrupted.set()

    def read_keys(self) -> None:
        unread = b""
        while more := os.read(0, 1 << 16):
            unread += more
            text, at = unread.decode(errors="surrogateescape"), 0
            while (key := KEY.match(text, at)) and not "\udc80" <= key[0] <= "\udcff":
                self.press(key[0], key[1])
                at = key.end()
            unread = text[at:].encode(errors="surrogateescape")
            self.terminal.draw()

    def begin_session(self) -> None:
        if option("--resume") and self.swallows("resume"):
            self.leave(1)
        if "--trust" in sys.argv:
            self.ask("Trust this folder?")
        self.fire("SessionStart", source="resume" if option("--resume") else "startup")
        if first := option("--"):
            self.terminal.busy = True
            self.prompts.put(first)
        self.terminal.started = True
        self.terminal.show("✻", "This is a scripted agent. It has no model, but its commands are real.", DIM)

    def work(self) -> None:
        self.begin_session()
        while prompt := self.prompts.get():
            self.terminal.busy, self.turn = True, os.urandom(8).hex()
            self.interrupted.clear()
            self.record("user", prompt)
            ending: dict[str, object] = {"event": "Stop", "last_assistant_message": "Done."}
            if prompt.strip() == "/exit":
                self.fire("SessionEnd", reason="prompt_input_exit")
                self.leave(0)
            if not self.swallows("receipt"):
                self.fire("UserPromptSubmit", prompt=prompt)
            self.terminal.show("❯", prompt, DIM)
            try:
                for name, text in self.script(prompt):
                    self.step(name, text, ending)
            except TurnOver:
                pass
            self.terminal.busy = not self.prompts.empty()
            self.terminal.draw()
            self.fire(str(ending.pop("event")), **ending)

    def script(self, prompt: str) -> list[tuple[str, str]]:
        text, steps = re.sub(r"\[UNTRUSTED-(WORKER-\w+).*?END-UNTRUSTED-\1\]", "", prompt), []
        if (pointer := POINTER.search(text)) and "@@" not in text and os.path.exists(pointer[1]):
            with open(pointer[1]) as file:
                text, steps = file.read(), [("read", pointer[1])]
        if "@@" not in text and option("--replies"):
            with open(option("--replies")) as file:
                heard = f"{prompt}\n{text}"
                text = next((reply for pattern, reply in json.load(file) if re.search(pattern, heard)), "")
        return steps + STEP.findall(text)

    def step(self, name: str, text: str, ending: dict[str, object]) -> None:
        first, _, rest = text.partition(" ")
        match name:
            case "say":
                ending["last_assistant_message"] = text
                self.terminal.show("●", text)
            case "think":
                self.interrupted.wait(float(text))
            case "until":
                call = self.begin("Bash", command=f"wait for {text}")
                while not os.path.exists(text) and not self.interrupted.wait(0.02):
                    pass
                self.fire("PostToolUse", **call)
            case "read" | "write":
                call = self.begin(name.title(), file_path=first if name == "write" else text)
                if name == "write":
                    with open(first, "w") as file:
                        file.write(rest)
                self.fire("PostToolUse", **call)
            case "bash" | "ask":
                self.bash(text, ask=name == "ask")
            case "question":
                call = self.begin("AskUserQuestion", questions=[{"question": text}])
                self.ask(text, call)
                self.fire("PostToolUse", **call)
            case "report":
                self.bash(f"dad work-done --task {shlex.quote(text)}")
            case "delegate":
                self.bash(
                    f"dad delegate --to {shlex.quote(first)} --task {shlex.quote(rest.replace('%%', '@@'))}"
                )
            case "flood":
                self.fire("PostToolUse", **self.begin("Bash", command="yes"), tool_response="y" * int(text))
            case "compact":
                self.fire("PreCompact")
                self.record("context", self.fire("SessionStart", source="compact"))
            case "background":
                ending["background_tasks"] = [{"id": "1"}]
            case "error" | "limit":
                ending |= {
                    "event": "StopFailure",
                    "error": "rate_limit" if name == "limit" else "server_error",
                }
                ending["last_assistant_message"] = text
                self.terminal.show("●", text, RED)
                raise TurnOver
            case "exit":
                self.leave(int(text))
        if self.interrupted.is_set():
            ending["event"] = "Interrupt"
            raise TurnOver

    def begin(self, tool: str, **arguments: object) -> dict[str, object]:
        call: dict[str, object] = {
            "tool_name": tool,
            "tool_input": arguments,
            "tool_use_id": os.urandom(6).hex(),
        }
        self.fire("PreToolUse", **call)
        self.terminal.show(f"{GREEN}●{PLAIN}", f"{tool}({next(iter(arguments.values()))})", BOLD)
        return call

    def ask(self, question: str, call: dict[str, object] | None = None) -> bool:
        if call:
            self.fire("PermissionRequest", **{**call, "tool_use_id": None})
        self.terminal.dialog = question
        self.terminal.draw()
        if not (approved := self.answers.get()):
            self.interrupted.set()
        return approved

    def bash(self, command: str, ask: bool = False) -> None:
        call = self.begin("Bash", command=command)
        if not ask or self.ask(command, call):
            ran = subprocess.run(
                command,
                shell=True,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
            self.record("tool", json.dumps([command, ran.returncode, ran.stdout, ran.stderr]))
            self.terminal.show(" ", (ran.stdout + ran.stderr).strip(), DIM)
            self.fire("PostToolUse", **call)

    def leave(self, status: int) -> None:
        termios.tcsetattr(0, termios.TCSANOW, self.modes)
        os.write(1, b"\x1b[?2004l\x1b[?25h\r\n")
        os._exit(status)

    def run(self) -> None:
        self.modes = termios.tcgetattr(0)
        tty.setraw(0)
        os.write(1, b"\x1b[?2004h\x1b[?25l\x1b[2J")
        signal.signal(signal.SIGWINCH, lambda *_: self.terminal.draw())
        threading.Thread(target=self.work, daemon=True).start()
        self.read_keys()


if __name__ == "__main__":
    Agent().run()
