"""What each action does. A method has its action's name; the rest are for clicks and dialogs.

Dialogs are imported when they are first opened, to keep them out of the start-up.
"""

import asyncio
from contextlib import suppress
from functools import partialmethod
from typing import TYPE_CHECKING, Any

from dad.core.records import Agent, Attention, revive
from dad.errors import DadError
from dad.local.startup import ensure_daemon
from dad.tui.spans import one_line, plural

if TYPE_CHECKING:
    from dad.tui.app import Sidebar
    from dad.tui.prompt import Prompt


def _has_ended(agent: Agent) -> bool:
    return agent.status == "Exited" or (agent.status == "NoAgent" and bool(agent.kind))


class Commands:
    def __init__(self, app: "Sidebar") -> None:
        self.app, self.board, self.view = app, app.board, app.view
        self.prompt: Prompt | None = None
        self._visited = ""  # The attention item that was last gone to.

    def _call(self, method: str, done: str = "", **params: Any) -> None:
        async def call() -> None:
            await self.app.call(method, **params)
            if done:
                self.app.notify(done)

        self.app.attempt(call())

    def _agent(self) -> Agent | None:
        if not self.board.selected:
            self.app.notify("No agent is selected.", severity="warning")
        return self.board.selected

    # Moving about

    def dashboard(self) -> None:
        self.view.typing = not self.view.typing and self._agent() is not None

    def focus_pane(self) -> None:
        self.view.typing = self._agent() is not None

    def select(self, id: str) -> None:
        if agent := self.board.agents.get(id):
            self.board.select(agent)

    def _jump(self, number: int) -> None:
        if number <= len(self.board.cards):
            self.board.select(self.board.cards[number - 1])
            self.view.typing = True

    jump_1, jump_2, jump_3 = partialmethod(_jump, 1), partialmethod(_jump, 2), partialmethod(_jump, 3)
    jump_4, jump_5, jump_6 = partialmethod(_jump, 4), partialmethod(_jump, 5), partialmethod(_jump, 6)
    jump_7, jump_8, jump_9 = partialmethod(_jump, 7), partialmethod(_jump, 8), partialmethod(_jump, 9)

    def move_down(self) -> None:
        self.board.step(1)

    def move_up(self) -> None:
        self.board.step(-1)

    def open_tab(self, tab: str) -> None:
        if tab in self.board.index.tabs:
            self.board.tab, self.board.filter = tab, ""
            self.view.typing &= self.board.selected is not None

    def _step_tab(self, by: int) -> None:
        tabs = list(self.board.index.tabs)
        self.open_tab(tabs[(tabs.index(self.board.tab) + by) % len(tabs)])

    move_right = next_tab = partialmethod(_step_tab, 1)
    move_left = previous_tab = partialmethod(_step_tab, -1)

    def next_attention(self) -> None:
        """The oldest item first; pressed again while still on it, the one after."""
        needs, selected = self.board.index.needs, self.board.selected
        if not needs:
            self.app.notify("Nothing needs you.")
            return
        here = [at for at, item in enumerate(needs) if selected and item.agent == selected.id]
        last = next((at for at, item in enumerate(needs) if item.id == self._visited), None)
        stayed = last is not None and (last in here or needs[last].agent not in self.board.agents)
        after = last if stayed else here[0] if here[:1] == [0] else None
        self.attend(needs[0 if after is None else (after + 1) % len(needs)].id)

    def attend(self, id: str) -> None:
        self._visited = id
        if (item := self.board.attention.get(id)) and item.agent in self.board.agents:
            self.select(item.agent)
        else:
            self.inbox(id)

    # The view

    def toggle_layout(self) -> None:
        self.view.tiled ^= True
        self.view.zoomed.discard(self.board.tab)

    def toggle_zoom(self) -> None:
        if self._agent():
            self.view.zoomed ^= {self.board.tab}

    def toggle_orchestration_split(self) -> None:
        self.view.slim ^= self.board.run is not None

    def toggle_orchestration_lock(self) -> None:
        if self.app.director.has_lock:
            self.view.unlocked ^= True
            self.app.notify(f"Pane entry: {'unlocked' if self.view.unlocked else 'locked'}")
        elif self.board.run:
            self.app.notify("The entry lock is off: `dad config set entry_lock true` turns it on.")

    def _scroll(self, back: bool) -> None:
        async def scroll(pane: str) -> None:
            if not await self.app.stage.views.scroll(pane, back):
                self.app.notify("Nothing to scroll — this pane has no scrollback to move through")

        agent = self.board.selected
        if agent and (pane := self.view.borrowed.get(agent.id, {}).get("tmux_pane", agent.tmux_pane)):
            self.app.attempt(scroll(pane))

    scroll_pane_up, scroll_pane_down = partialmethod(_scroll, True), partialmethod(_scroll, False)

    def _ask(self, prompt: "Prompt") -> None:
        self.prompt, self.view.typing = prompt, False
        self.app.keyboard.awaited.append(self.app.screen.mount(prompt))

    def end_prompt(self) -> None:
        if self.prompt:
            self.prompt.remove()
            self.prompt = None
            self.app.changed()

    def filter(self) -> None:
        from dad.tui.prompt import Filter

        self._ask(Filter("Filter", self.board.filter))

    def clear_filter(self) -> None:
        if agent := self.board.selected:
            self.board.select(agent)
        self.board.filter = ""

    # The selected agent

    def rename(self) -> None:
        from dad.tui.prompt import Rename

        if agent := self._agent():
            self._ask(Rename("Rename", one_line(agent.name), agent.id))

    def _answer(self, method: str, done: str) -> None:
        """Answer the request that was drawn, which may be older than the one that is known."""
        if not (agent := self._agent()):
            return
        shown = agent if self.app.director.zoomed else self.app.cards.drawn.get(agent.id)
        if shown and shown.approvable:
            self._call(method, f"{done}: {shown.detail[:50]}", agent=agent.id, request=shown.request)
        elif agent.status == "WaitingForInput":
            self.app.notify("Answer this one in the pane.", severity="warning")
        else:
            self.app.notify(f"{agent.name} is not asking for permission.", severity="warning")

    approve_permission = partialmethod(_answer, "inbox.approve", "Approved")
    deny_permission = partialmethod(_answer, "inbox.deny", "Denied")

    def resume(self) -> None:
        if self.board.offline:
            self.app.attempt(asyncio.to_thread(ensure_daemon))
        elif agent := self._agent():
            if _has_ended(agent):
                self._call("agent.restart", agent=agent.id, resume=bool(agent.session))
            else:
                self.app.notify(f"{agent.name} is still running.", severity="warning")

    def restart(self) -> None:
        from dad.tui.dialog import Confirm

        if (agent := self._agent()) and _has_ended(agent):
            self._call("agent.restart", agent=agent.id)
        elif agent:
            question = "It is still running. This stops it and begins a new conversation."
            sure = Confirm(f"Restart {agent.name}?", question, "Restart", "run its command again")
            self.app.open(sure, lambda _: self._call("agent.restart", agent=agent.id, force=True))

    def cancel_message(self) -> None:
        from dad.tui.dialog import Confirm

        agent = self._agent()
        if agent and (waiting := self.board.index.waiting.get(agent.id)):
            message = waiting[0]
            question = f"{message.text}\n\nIt waits because: {message.reason or 'it is queued'}"
            self.app.open(
                Confirm("Withdraw this message?", question, "Withdraw", f"{agent.name} never gets it"),
                lambda _: self._call("message.cancel", "Withdrawn.", id=message.id),
            )
        elif agent:
            self.app.notify(f"No message is waiting for {agent.name}.")

    def close_pane(self) -> None:
        if self.board.run:
            self.close_tab(self.board.tab)
        elif agent := self._agent():
            self._close(agent.id, self.board.full_name(agent), "This stops the agent and removes its card.")

    def close_tab(self, tab: str) -> None:
        if run := self.board.runs.get(tab):
            roles = [agent.name for agent in self.board.index.tabs[tab]]
            self._close(run.id, run.name, f"This stops {plural(len(roles), 'role')}: {', '.join(roles)}.")

    def _close(self, target: str, name: str, effect: str) -> None:
        from dad.tui.dialog import Confirm

        sure = Confirm(f"Close {name}?", effect, "Close", "stop it now")
        self.app.open(sure, lambda _: self._call("close", target=target))

        async def mention_worktree() -> None:
            with suppress(DadError):
                if unit := await self.app.call("unit.preview_close", target=target):
                    kept = f"Its worktree {unit['path']} is kept: {'; '.join(unit['losses'])}"
                    sure.add(kept if unit["losses"] else "Its worktree is removed; the branch stays.")

        self.app.attempt(mention_worktree())

    def generate_config(self) -> None:
        from dad.tui.generate import offer

        agent = self.board.selected
        if agent and agent.status not in ("Exited", "NoAgent"):
            offer(self.app, agent)
        else:
            self.app.notify("No active agent to send prompt to.", severity="warning")

    def diff(self) -> None:
        from dad.tui.diff import DiffScreen

        if agent := self._agent():
            self.app.open(DiffScreen(agent))

    # Dialogs

    def new_pane(self) -> None:
        from dad.tui.form import NewAgentForm
        from dad.tui.picker import DirectoryPicker

        self.app.open(DirectoryPicker(), lambda place: self.app.open(NewAgentForm(*place), self.show_new))

    def show_new(self, record: dict[str, Any]) -> None:
        agent = revive(Agent, record)
        if agent.id not in self.board.agents:  # The answer can overtake the subscription.
            self.board.apply([("agents", agent.id, record)])
        self.board.select(agent)
        self.view.typing = True

    def inbox(self, id: str = "") -> None:
        from dad.tui.inbox import Inbox

        def go(item: Attention) -> None:
            self.select(item.agent)
            if item.kind == "review" and item.ref.startswith("u"):  # A unit's work.
                self.diff()

        self.app.open(Inbox(id), go)

    def timeline(self) -> None:
        from dad.tui.timeline import Timeline

        if run := self.board.run:
            self.app.open(Timeline(run))
        else:
            self.app.notify("Only an orchestration's tab has a timeline.", severity="warning")

    def open_scheduled_tasks(self) -> None:
        from dad.tui.schedules import SchedulesScreen

        self.app.open(SchedulesScreen(), self.show_new)

    def palette(self) -> None:
        from dad.tui.palette import Palette

        self.app.open(Palette(), lambda command: self.app.perform(*command))

    def help(self) -> None:
        from dad.tui.help import Help

        self.app.open(Help())

    def quit(self) -> None:
        from dad.tui.leave import ask

        ask(self.app)
