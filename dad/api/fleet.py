"""Other machines' decks. Any method runs on a remote when given `host`, or a target written HOST:NAME."""

from dataclasses import dataclass

from pydantic import Base64Bytes, Field

from dad.api.method import AgentName, Method
from dad.core.fleet import Host


@dataclass(frozen=True)
class Window:
    tmux_window: str
    tmux_pane: str


@dataclass(frozen=True)
class Directory:
    dir: str
    children: list[str]
    projects: list[str]  # The children that have a project file.
    command: str  # That deck's default command.


class ListHosts(Method[list[Host]]):
    """Each remote, and how its link is. Subscribers get the same as the table `hosts`."""

    method = "host.list"


class AddHost(Method[Host]):
    """Install this build on a host and register it. Nobody can be asked, so its key must be known already."""

    method = "host.add"
    name: str
    target: str
    port: int | None = None


class RemoveHost(Method[None]):
    """Forget a remote. Nothing on the host changes."""

    method = "host.remove"
    name: str


class StartHost(Method[Host]):
    """Connect to a remote now, and start its daemon if none runs."""

    method = "host.start"
    name: str


class ShowRemote(Method[Window]):
    """A window on this deck's tmux server that shows a remote agent. It closes once nothing has shown it."""

    method = "remote.terminal"
    agent: AgentName


class ListDirectory(Method[Directory]):
    """A directory's absolute path and its subdirectories, for choosing one on another machine."""

    method = "dir.list"
    dir: str = Field("", description="Default: that deck's default directory, or else the home directory.")


class PutFile(Method[str]):
    """Store one piece of a file where an agent can read it. The last piece is answered with the file's path."""

    method = "file.put"
    agent: AgentName
    name: str
    upload: str = Field(pattern="^[0-9a-f]{8,64}$", description="Random, and the same for each piece.")
    offset: int = Field(ge=0)
    data: Base64Bytes
    last: bool
