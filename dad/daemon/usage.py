"""Keeping account of what agents use, and continuing those whose usage limit has reset."""

from dataclasses import replace

from dad.api.usage import ReadUsage
from dad.core import usage
from dad.core.records import Agent
from dad.core.usage import Account, Mark, Total
from dad.daemon import mailbox, registry
from dad.daemon.deck import Deck
from dad.daemon.state import Table, Transaction
from dad.daemon.tables import AGENTS, RUNS

ACCOUNTS = Table("accounts", Account, live=lambda _: False, public=False)
GRACE_SECONDS = 60  # Providers state the time to the minute.
CONTINUE = "Your usage limit has reset. Continue where you left off."


@AGENTS.reacts
def _account(tx: Transaction, old: Agent | None, new: Agent | None) -> None:
    if not (old and new and new.tokens) or (old.tokens, old.cost_usd) == (new.tokens, new.cost_usd):
        return
    id = f"{new.kind}:{new.session or new.id}"
    account = tx.state.find(ACCOUNTS, id) or Account(id=id)
    run = tx[RUNS].get(new.run)
    account = replace(
        account,
        agent_id=new.id,
        agent=f"{run.name}/{new.role}" if run and new.role else new.name,
        run=run.name if run else "Dashboard",
        project=run.dir if run else new.dir,
        model=new.model,
    )
    tx.put(ACCOUNTS, usage.marked(account, Mark(tx.now, new.tokens, new.cost_usd)))


@registry.serves(ReadUsage)
async def read(deck: Deck, call: ReadUsage) -> list[Total]:
    totals = usage.totals(deck.history(ACCOUNTS, limit=-1), call.since, call.by)
    if call.by == "agent":
        for agent in deck[AGENTS].values():
            if agent.id in totals:
                totals[agent.id] = replace(totals[agent.id], context_percent=agent.context_percent)
            elif agent.kind and agent.turns and agent.tokens is None:
                totals[agent.id] = Total(
                    name=agent.name, models=(), tokens=None, cost_usd=None, complete=False
                )
    return sorted(totals.values(), key=lambda total: total.name if call.by == "day" else -(total.tokens or 0))


def _continue_at(deck: Deck, agent: Agent) -> float | None:
    waits = deck.settings.continue_after_limit and agent.status == "Blocked" and agent.resets_at
    return agent.resets_at + GRACE_SECONDS if waits else None


def _continue(tx: Transaction, agent: Agent) -> None:
    tx.update(AGENTS, agent.id, resets_at=0)
    if not mailbox.queue(tx.state, agent.id):
        mailbox.post(tx, mailbox.line(CONTINUE), agent.id)


registry.deadlines(registry.Deadline(AGENTS, _continue_at, _continue))
