"""Turning what a person typed into an agent or a run."""

from collections.abc import Collection, Mapping

from dad.core.records import Agent
from dad.core.runs import Run
from dad.errors import DadError

LONGEST_NAME = 200


def clean(name: str) -> str:
    """A name that is safe to draw anywhere: one line, with no control characters."""
    return "".join(c for c in " ".join(name.split()) if c.isprintable())[:LONGEST_NAME]


def for_agent(name: str) -> str:
    """A bare number is an id, and as a name it would send messages to another agent."""
    return f"agent-{clean(name)}" if clean(name).isdecimal() else clean(name)


def require_usable(name: str) -> None:
    if for_agent(name) != clean(name):
        raise DadError(
            f"a name cannot be a bare number, which is an agent's id; try {for_agent(name)}", "invalid"
        )


def unused(name: str, taken: Collection[str]) -> str:
    return next(
        each for n in range(1, len(taken) + 2) if (each := name if n == 1 else f"{name}-{n}") not in taken
    )


def address(agent: Agent, runs: Mapping[str, Run]) -> str:
    return f"{runs[agent.run].name}/{agent.role}" if agent.role and agent.run in runs else agent.name


def find_agent(wanted: str, agents: Mapping[str, Agent], runs: Mapping[str, Run]) -> Agent:
    if wanted in agents:
        return agents[wanted]
    found = [agent for agent in agents.values() if wanted == agent.name] or [
        agent
        for agent in agents.values()
        if agent.role and wanted in (agent.role, address(agent, runs), f"{agent.run}/{agent.role}")
    ]
    if len(found) == 1:
        return found[0]
    if not found:
        raise DadError(f"no agent is called {wanted!r}; `dad ls` lists them", "not_found")
    candidates = ", ".join(f"{address(agent, runs)} (id {agent.id})" for agent in found)
    raise DadError(f"{wanted!r} could be any of: {candidates}", "ambiguous")


def find_run(wanted: str, runs: Mapping[str, Run]) -> Run | None:
    return runs.get(wanted) or next((run for run in runs.values() if run.name == wanted), None)
