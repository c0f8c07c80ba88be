"""What each conversation has used over time, and the sums of that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, NamedTuple

Grouping = Literal["agent", "run", "project", "model", "day"]
STEP_SECONDS = 600  # How finely a conversation's use is dated.


class Mark(NamedTuple):
    """A conversation's running totals."""

    at: float
    tokens: int
    cost_usd: float | None


@dataclass(frozen=True, kw_only=True)
class Account:
    """One conversation. It is counted once, however often and in whichever pane it is resumed."""

    id: str
    agent_id: str = ""
    agent: str = ""
    run: str = ""
    project: str = ""
    model: str = ""
    marks: Sequence[Mark] = ()


@dataclass(frozen=True, kw_only=True)
class Total:
    name: str
    models: Sequence[str]
    tokens: int | None
    cost_usd: float | None
    complete: bool  # False if some of it has no known cost, so that `cost_usd` is only a floor.
    context_percent: float | None = None


def marked(account: Account, mark: Mark) -> Account:
    earlier = (old for old in account.marks if old.at // STEP_SECONDS < mark.at // STEP_SECONDS)
    return replace(account, marks=(*earlier, mark))


def increments(account: Account) -> Iterator[Mark]:
    """What was used up to each mark. A cost that is told late is dated when it is told."""
    tokens, cost = 0, 0.0
    for mark in account.marks:
        yield Mark(
            mark.at,
            max(mark.tokens - tokens, 0),
            None if mark.cost_usd is None else max(mark.cost_usd - cost, 0),
        )
        tokens, cost = mark.tokens, mark.cost_usd or cost


def totals(accounts: Iterable[Account], since: float, by: Grouping) -> dict[str, Total]:
    """By name, except that agents go by their ids."""
    groups: defaultdict[str, list[tuple[Account, Mark]]] = defaultdict(list)
    for account in accounts:
        for used in increments(account):
            if used.at >= since:
                day = date.fromtimestamp(used.at).isoformat()
                key = {"agent": account.agent_id, "day": day}.get(by) or getattr(account, by)
                groups[key].append((account, used))
    return {key: _total(group[-1][0].agent if by == "agent" else key, group) for key, group in groups.items()}


def _total(name: str, group: list[tuple[Account, Mark]]) -> Total:
    costs = [used.cost_usd for _, used in group if used.cost_usd is not None]
    latest = {account.id: used for account, used in group}
    return Total(
        name=name,
        models=sorted({account.model for account, _ in group} - {""}),
        tokens=sum(used.tokens for _, used in group),
        cost_usd=round(sum(costs), 6) if costs else None,
        complete=all(used.cost_usd is not None for used in latest.values()),
    )
