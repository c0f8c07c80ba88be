"""How another deck's records look in this one: each id becomes HOST:ID."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from typing import Any, Literal

HostState = Literal["connecting", "online", "slow", "stopped", "offline"]
LARGEST_FILE = 64 << 20

TABLES = ("runs", "agents", "tasks", "messages", "attention")
# The fields and parameters that name a record.
REFERENCES = frozenset(
    {"id", "agent", "agents", "target", "run", "members", "to", "sender", "worker", "ref", "request", "unit"}
)
# These would be taken for a pane or process of this machine.
LOCAL_ONLY = {"tmux_pane": "", "tmux_window": "", "pid": 0}


@dataclass(frozen=True, kw_only=True)
class Host:
    """A remote as the deck sees it. `stopped` is reachable, but runs no daemon."""

    id: str
    target: str
    state: HostState = "connecting"
    detail: str = ""
    latency_ms: int = 0
    since: float = 0


def _each_name(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_each_name(item, change) for item in value]
    if isinstance(value, dict):
        return {key: _each_name(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) and value else value


def _rewrite(fields: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    return {
        name: _each_name(value, change) if name in REFERENCES else value for name, value in fields.items()
    }


def record_from(host: str, record: Mapping[str, Any]) -> dict[str, Any]:
    blank = {name: value for name, value in LOCAL_ONLY.items() if name in record}
    return _rewrite(record, f"{host}:".__add__) | blank | {"host": host}


def answer_from(host: str, method: str, answer: Any) -> Any:
    """A host's answer, with the records in it renamed. Other things with ids, such as modes, keep theirs."""
    if isinstance(answer, list):
        return [answer_from(host, method, item) for item in answer]
    if isinstance(answer, dict):
        if "id" in answer and ("host" in answer or "accepted_at" in answer):
            return record_from(host, answer)
        return {name: answer_from(host, method, value) for name, value in answer.items()}
    return f"{host}:{answer}" if method == "close" else answer


def host_of(name: str, hosts: Container[str]) -> str:
    """The host in HOST:NAME, or nothing."""
    host, colon, _ = name.partition(":")
    return host if colon and host in hosts else ""


def names_in(method: str, params: Mapping[str, Any]) -> list[str]:
    """The records that a request is about."""
    values = [value for name, value in params.items() if name in REFERENCES]
    if method == "text.read":
        values.append(str(params.get("key")).partition(":")[2])
    names = [name for value in values for name in (value if isinstance(value, list) else [value])]
    return [name for name in names if isinstance(name, str) and name]


def params_for(host: str, method: str, params: Mapping[str, Any]) -> dict[str, Any]:
    """A request in the host's own words. The client's environment holds this machine's secrets, so it stays."""
    theirs = _rewrite(params, lambda name: name.removeprefix(f"{host}:"))
    if method == "text.read" and isinstance(key := params.get("key"), str):
        noun, _, id = key.partition(":")
        theirs["key"] = f"{noun}:{id.removeprefix(f'{host}:')}"
    return {name: value for name, value in theirs.items() if name not in ("host", "env")}
