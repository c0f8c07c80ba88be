"""The records that one visitor may see, and how the dashboard groups them. Pages read nothing else."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from dad.errors import DadError
from dad.web.keys import Share
from dad.web.mirror import Mirror, Record

# Each status in words, and its tone: a CSS class, and what the counters count.
STATUSES = {
    "Starting": ("Starting", "busy"),
    "Thinking": ("Thinking", "busy"),
    "Working": ("Working", "busy"),
    "Compacting": ("Compacting", "busy"),
    "WaitingForInput": ("Needs input", "needs"),
    "Idle": ("Idle", "idle"),
    "Error": ("Error", "bad"),
    "Blocked": ("Blocked", "bad"),
    "Exited": ("Exited", "off"),
    "NoAgent": ("No agent", "off"),
}
ANSWERING = {"online", "slow"}
SEARCHED = ("name", "role", "dir", "kind", "command", "host", "model")
URGENT = ("approval", "question")
LOCAL = "This machine"


def status(agent: Record) -> tuple[str, str]:
    words, tone = STATUSES.get(agent["status"], (agent["status"], "off"))
    return words, "bad" if agent["exit_code"] else tone


def tones(agents: Iterable[Record]) -> Counter[str]:
    return Counter(status(agent)[1] for agent in agents)


@dataclass(frozen=True)
class Group:
    run: Record | None
    agents: list[Record]

    @property
    def dir(self) -> str:
        """Where most of its agents work."""
        return str(Counter(agent["dir"] for agent in self.agents).most_common(1)[0][0])


@dataclass(frozen=True)
class Fleet:
    mirror: Mirror
    share: Share | None

    def __getitem__(self, table: str) -> dict[str, Record]:
        records = self.mirror.tables[table]
        if not self.share:
            return records
        return {id: record for id, record in records.items() if self.covers(table, record)}

    def find(self, table: str, id: str) -> Record:
        """What a guest may not see looks the same as what is not there."""
        record = self.mirror.tables[table].get(id)
        if not (record and self.covers(table, record)):
            raise DadError(f"This {table.removesuffix('s')} has been closed, or never was here.", "not_found")
        return record

    def covers(self, table: str, record: Record) -> bool:
        if not (share := self.share):
            return True
        if table in ("tasks", "attention"):
            parent, id = ("agents", record["agent"]) if record.get("agent") else ("runs", record["run"])
            return id in self.mirror.tables[parent] and self.covers(parent, self.mirror.tables[parent][id])
        if table not in ("agents", "runs"):
            return False
        if share.run:
            return bool(record["id" if table == "runs" else "run"] == share.run)
        return bool(record["host"] == share.host and self.project(record) == share.dir)

    def project(self, record: Record) -> str:
        """Where an agent or a run works; for one in a worktree, the directory that this was made from."""
        units = () if record["host"] else self.mirror.tables["units"].values()
        return str(next((unit["project"] for unit in units if unit["dir"] == record["dir"]), record["dir"]))

    def hosts(self) -> list[Record]:
        """This machine, whose id is empty, then the remotes. Those are reached through it."""
        local = {
            "id": "",
            "name": LOCAL,
            "target": "",
            "state": self.mirror.state,
            "detail": self.mirror.detail,
        }
        if self.mirror.state != "online":
            return [local | ({"detail": ""} if self.share else {})]
        remotes = [host | {"name": host["id"]} for host in self.mirror.tables["hosts"].values()]
        if self.share:
            return [
                each | {"target": "", "detail": ""}
                for each in (local, *remotes)
                if each["id"] == self.share.host
            ]
        return [local, *remotes]

    def ready_hosts(self) -> list[Record]:
        """Those on which an agent can be started."""
        return [host for host in self.hosts() if host["state"] in (*ANSWERING, "stopped")]

    def agents(self, hosts: Iterable[Record]) -> list[Record]:
        """Those on the hosts that answer."""
        answering = {host["id"] for host in hosts if host["state"] in ANSWERING}
        return [agent for agent in self["agents"].values() if agent["host"] in answering]

    def members(self, run: Record) -> list[Record]:
        order = {id: place for place, id in enumerate(run["members"].values())}
        agents = (agent for agent in self["agents"].values() if agent["run"] == run["id"])
        return sorted(agents, key=lambda agent: order.get(agent["id"], len(order)))

    def groups(self, host: str, filter: str = "") -> list[Group]:
        runs = [run for run in self["runs"].values() if run["host"] == host]
        alone = [agent for agent in self["agents"].values() if agent["host"] == host and not agent["run"]]
        groups = [
            Group(run, [agent for agent in agents if _matches(agent, run, filter)])
            for run, agents in (*((run, self.members(run)) for run in runs), (None, alone))
        ]
        return [group for group in groups if group.agents]

    def needs(self, **fields: str) -> list[Record]:
        """What holds an agent up comes first, then the oldest."""
        items = (item for item in self["attention"].values() if fields.items() <= item.items())
        return sorted(items, key=lambda item: (item["kind"] not in URGENT, item["since"]))


def _matches(agent: Record, run: Record | None, filter: str) -> bool:
    if not filter:
        return True
    words = (
        *(agent[field] for field in SEARCHED),
        *agent["prompts"],
        status(agent)[0],
        run["name"] if run else "",
    )
    text = " ".join(words).casefold()
    return all(word in text for word in filter.casefold().split())
