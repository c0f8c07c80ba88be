"""Bringing the deck back after its tmux server has gone: a reboot, a kill, or Stop."""

import os

from dad import paths
from dad.core.records import Agent, Attention
from dad.daemon import launch, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Transaction
from dad.daemon.tables import AGENTS, ATTENTION


def warn(tx: Transaction, about: str, title: str, text: str = "") -> None:
    tx.put(ATTENTION, Attention(id=f"restore-{about}", kind="notice", title=title, text=text, since=tx.now))


def bring_back(tx: Transaction, agent: Agent) -> None:
    if os.path.exists(paths.fresh_start()):
        tx.delete(AGENTS, agent.id)
        return
    agent = tx.update(AGENTS, agent.id, tmux_pane="", tmux_window="", server="", pid=0)
    if not os.path.isdir(agent.dir):
        # The card stays: the directory may be on a disk that is not mounted yet.
        warn(tx, agent.id, f"{agent.name} was not restored", f"{agent.dir} no longer exists.")
        gone = {"detail": f"{agent.dir} no longer exists", "exit_code": None, "settled": True}
        tx.update(AGENTS, agent.id, status="Exited", since=tx.now, **gone)
    elif not agent.settled:
        _announce(tx, launch.again(tx, agent, resume=bool(agent.command) or agent.status != "NoAgent"))


def start_over(tx: Transaction, agent: Agent) -> None:
    """For an agent that refused to resume its conversation."""
    warn(tx, agent.id, f"{agent.name} could not resume its conversation, and has started a new one")
    _announce(tx, launch.again(tx, agent))


def _announce(tx: Transaction, agent: Agent) -> None:
    for hook in registry.on_restore:
        hook(tx, agent)


@AGENTS.reacts
def _save_again(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if new and not old:
        tx.after(lambda: forget_fresh_start(tx.deck))


def forget_fresh_start(deck: Deck) -> None:
    """`snapshot clear` holds for one start, or until the deck gains an agent."""
    if os.path.exists(paths.fresh_start()):
        os.unlink(paths.fresh_start())
