"""remotes.toml: the hosts that this machine knows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError

from dad import paths
from dad.config import toml
from dad.errors import DadError

if TYPE_CHECKING:
    from tomlkit.items import AoT


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise ValueError(
            f"Invalid remote name {name!r}: use up to 64 letters, digits, '.', '-' and '_', "
            "and begin with a letter or digit"
        )
    return name


def _address(address: str) -> str:
    """An address reaches ssh's command line and a ProxyCommand's shell, so it holds nothing that they act on."""
    if not re.fullmatch(r"(\w[\w.+@-]*@)?[\w:][\w.:%-]*", address):
        raise ValueError(f"Invalid remote address {address!r}: write it as [user@]host")
    if address.rpartition("@")[2].count(":") == 1:
        raise ValueError(f"Invalid remote address {address!r}: give the port with --port")
    return address


class Remote(toml.Section):
    name: Annotated[str, AfterValidator(_name)]
    type: Literal["ssh"] = "ssh"
    host: Annotated[str, AfterValidator(_address)] = Field(description="The ssh target, [user@]host.")
    port: int | None = Field(None, ge=1, le=65535, description="Default: what ssh would use.")
    key: str | None = Field(None, description="An identity file, as for `ssh -i`.")
    user: str | None = Field(None, description="A login name that overrides the one in `host`.")
    jump_host: str | None = Field(None, description="As for `ssh -J`.")
    binary: str | None = Field(
        None, description="dad's path on the host, if `remote add` did not install it."
    )
    version: str = "unmanaged"
    added_at: str | datetime = ""
    upgraded_at: str | datetime = ""
    last_connected: str | datetime = ""
    # dot-agent-deck shares this file, and these keys are its own.
    id: str = ""
    install: str = ""
    socket: str = ""

    @property
    def target(self) -> str:
        return f"{self.host}:{self.port}" if self.port not in (None, 22) else self.host

    @property
    def route(self) -> tuple[object, ...]:
        """All that decides where a connection leads."""
        return self.host, self.port, self.key, self.user, self.jump_host, self.binary


class Registry(toml.Section):
    remotes: list[Remote] = Field(default_factory=list)


def path() -> str:
    return paths.config_file("remotes")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def load() -> dict[str, Remote]:
    remotes: dict[str, Remote] = {}
    try:
        file = toml.read(path())
        for index, remote in enumerate(file.validate(Registry).remotes):
            if remotes.setdefault(remote.name, remote) is not remote:
                raise file.problem(("remotes", index, "name"), f"a second remote is named '{remote.name}'")
    except toml.Problem as problem:
        raise DadError(f"Failed to parse remotes file at {problem}", problem.code) from None
    return remotes


def warnings() -> list[str]:
    return list(map(str, toml.read(path()).unknown_keys(Registry)))


def get(name: str) -> Remote:
    if remote := (remotes := load()).get(name):
        return remote
    raise unknown(name, list(remotes))


def unknown(name: str, known: list[str]) -> DadError:
    advice = toml.suggest(name, known) or "; `dad remote list` shows them"
    return DadError(f"No remote named '{name}'{advice}", "not_found")


def draft(**fields: Any) -> Remote:
    """A checked entry whose name is free."""
    try:
        remote = Remote(**fields)
    except ValidationError as failure:
        raise DadError(toml.explain(failure.errors()[0])) from None
    if remote.name in load():
        raise DadError(f"A remote named '{remote.name}' already exists")
    return remote


def add(remote: Remote) -> None:
    fields = {key: value for key, value in remote.model_dump().items() if value}
    with _entries() as entries:
        draft(**fields)  # Again under the lock: the install took a while.
        entries.append(fields)


def update(name: str, /, **fields: str | None) -> None:
    """Set some keys of an entry; None removes one."""
    with _entries() as entries:
        entry = entries[_index(name)]
        if "name" in fields:
            draft(name=fields["name"], host=entry["host"].unwrap())
        for key, value in fields.items():
            if value is None:
                entry.pop(key, None)
            else:
                entry[key] = value


def remove(name: str) -> None:
    with _entries() as entries:
        del entries[_index(name)]


def _index(name: str) -> int:
    return list(load()).index(get(name).name)


@contextmanager
def _entries() -> Iterator["AoT"]:
    import tomlkit

    with toml.edit(path()) as document:
        if not load():
            document.pop("remotes", None)
            document.append("remotes", tomlkit.aot())
        yield document["remotes"]
        if not document["remotes"]:
            del document["remotes"]
