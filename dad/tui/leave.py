"""The quit dialog."""

from contextlib import suppress
from typing import TYPE_CHECKING

from dad.errors import Unreachable
from dad.tui.dialog import Choice, Confirm, Option
from dad.tui.spans import plural

if TYPE_CHECKING:
    from dad.tui.app import Sidebar


class Quit(Choice):
    def __init__(self) -> None:
        super().__init__(
            "Quit dad?",
            "",
            Option("Detach", "leave the agents running"),
            Option("Stop", "shut down the agents and the daemon", dangerous=True),
            Option("Cancel", "go back"),
        )


def ask(app: "Sidebar") -> None:
    """Asked a second time while the dialog is open, it detaches."""

    async def leave(stop: bool) -> None:
        await app.save()
        if stop and not app.board.offline:
            with suppress(Unreachable):  # It may go before it has answered.
                await app.call("daemon.stop", force=True)
        app.exit()

    def answered(answer: str) -> None:
        running = sum(agent.status != "Exited" and not agent.host for agent in app.board.agents.values())
        if answer == "Stop" and running:
            question = "Work in progress is interrupted. The next `dad` brings them back."
            sure = Confirm(f"Stop {plural(running, 'agent')}?", question, "Stop", "stop them now")
            app.open(sure, lambda _: app.attempt(leave(stop=True)))
        elif answer != "Cancel":
            app.attempt(leave(stop=answer == "Stop"))

    if isinstance(app.screen, Quit):
        answered("Detach")
    else:
        app.open(Quit(), answered)
