"""What a sandbox can reach, worked out as it starts. No path that an agent can write decides any of it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from dad import paths
from dad.core.units import IN_SETUP
from dad.errors import DadError
from dad.sandbox import variables
from dad.sandbox.box import Box

TOOLCHAINS = (
    ".asdf", ".bun", ".deno", ".nvm", ".pyenv", ".rbenv", ".rustup", ".rvm", ".sdkman", ".volta",
    ".local/share/fnm", ".local/share/mise", ".local/share/pipx", ".local/pipx", ".local/share/uv/python",
    ".local/share/uv/tools",
)  # fmt: skip
# Private to one repository's sandboxes: the user's own caches hold code that is run outside.
CACHES = (".cache", ".cargo", ".gradle", ".m2", ".npm", "go")
BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
OF_A_PANE = [paths.PREFIX + name for name in ("PANE_ID", "PANE_CAPABILITY", "SPOOL", "SOCKET")]


@dataclass
class Reach:
    env: dict[str, str]
    read: list[str] = field(default_factory=list)
    write: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)


def within(path: str, folder: str) -> bool:
    return Path(path).is_relative_to(folder)


def plan(box: Box, command: str, outside: Mapping[str, str], is_pane: bool) -> Reach:
    """Also makes the sandbox's home. Only a pane's own process gets the pane's token and an agent's login."""
    user = outside["HOME"]
    env = variables.without_credentials(outside, box.pass_env)
    reach = Reach({name: value for name, value in env.items() if not variables.ELSEWHERE.match(name)})
    reach.hidden = [path for path in (user, box.state, *box.hidden) if os.path.isdir(path) and path != "/"]
    tools = [os.path.join(user, name) for name in TOOLCHAINS]
    links = {
        os.path.relpath(path, user): path for path in (*tools, *box.read, *box.write) if within(path, user)
    }
    links |= {name: os.path.join(box.shared("caches"), name) for name in CACHES if name not in links}
    for name in CACHES:
        os.makedirs(box.shared("caches"), 0o700, exist_ok=True)
        if not os.path.lexists(cache := os.path.join(box.shared("caches"), name)):
            os.makedirs(cache, exist_ok=True)
    search = [each for each in outside.get("PATH", "").split(os.pathsep) if _is_trusted(each, box)]
    own = [sys.prefix, sys.base_prefix, os.path.dirname(paths.__file__), os.path.join(box.state, "kit")]
    reach.read += [*own, *tools, *box.read, *_harmless(_programs(search), box, reach)]
    home, copies = box.shared("home"), dict[str, str]()
    if is_pane:
        pane = os.path.join(box.state, "panes", outside[paths.PREFIX + "PANE_ID"])
        home = os.path.join(pane, "home")
        reach.read += [os.path.join(pane, "bin"), _hook_socket(outside[paths.PREFIX + "SOCKET"])]
        reach.read += _harmless(_installations(search), box, reach)
        reach.write.append(os.path.join(pane, "spool"))
        if IN_SETUP not in outside:
            _admit_agent(box, command, outside, reach, links, copies)
    else:
        reach.env = {name: value for name, value in reach.env.items() if name not in OF_A_PANE}
    _make_home(home, links, copies)
    reach.write += [home, box.shared("caches"), *box.write]
    reach.env["HOME"] = home
    reach.read, reach.write = (list(filter(os.path.exists, each)) for each in (reach.read, reach.write))
    for path in (os.path.join(box.top, ".git"), *box.guarded, *box.pinned):
        if os.path.realpath(path) != path:
            raise DadError(
                f"{path} is reached through a link, so the sandbox cannot protect it", "no_sandbox"
            )
    return reach


def _is_trusted(folder: str, box: Box) -> bool:
    """A folder on the PATH that an agent can write could lead anywhere."""
    return os.path.isabs(folder) and not any(
        within(spelling, ours)
        for spelling in (folder, os.path.realpath(folder))
        for ours in (box.top, box.state, *box.write)
    )


def _harmless(found: Iterable[str], box: Box, reach: Reach) -> list[str]:
    """Leaves out what would bring a whole home, deck or repository with it."""
    private = [os.path.realpath(path) for path in (*reach.hidden, box.common, "/tmp", "/run", "/var")]
    return [path for path in found if not any(within(each, os.path.realpath(path)) for each in private)]


def _programs(search: Iterable[str]) -> Iterator[str]:
    for folder in map(Path, search):
        yield str(folder)
        if folder.name == "bin":
            yield from (str(folder.with_name(name)) for name in BESIDE_BIN)


def _installations(search: list[str]) -> Iterator[str]:
    """Agents and Node are often only linked from the PATH."""
    from dad.agents.registry import adapters

    for program in ("node", *(adapter.program for adapter in adapters().values())):
        if found := shutil.which(program, path=os.pathsep.join(search)):
            for hop in _hops(Path(found)):
                if packages := [folder for folder in hop.parents if folder.name == "node_modules"]:
                    yield str(packages[-1])
                elif hop.is_symlink() or hop.parent.name == "bin":
                    yield from _programs([str(hop.parent)])
                else:
                    yield str(hop)


def _hops(path: Path) -> Iterator[Path]:
    while path.is_symlink():
        path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))
        yield path


def _hook_socket(socket: str) -> str:
    """Its directory, which outlasts a daemon; unless the user has put it among other things."""
    folder = os.path.dirname(socket)
    return folder if os.listdir(folder) in ([], [os.path.basename(socket)]) else socket


def _admit_agent(
    box: Box,
    command: str,
    outside: Mapping[str, str],
    reach: Reach,
    links: dict[str, str],
    copies: dict[str, str],
) -> None:
    from dad.agents import homes
    from dad.agents.registry import recognise

    adapter = recognise(command)
    screen = partial(variables.without_credentials, allowed=box.pass_env)
    for folder in homes.folders(adapter.kind if adapter else ""):
        source = folder.source(outside)
        reach.env.pop(folder.variable, None)
        reach.read += [str(source / name) for name in folder.read]
        reach.write += [str(source / name) for name in folder.login]
        links |= {
            os.path.join(folder.path, name): str(source / name) for name in (*folder.read, *folder.login)
        }
        for file in filter(Path.is_file, (source / name for name in folder.copied)):
            places = (box.top, os.path.dirname(box.common))
            copies[os.path.join(folder.path, file.name)] = homes.copy_of(file, places, screen)


def _make_home(home: str, links: Mapping[str, str], copies: Mapping[str, str]) -> None:
    """Once, and whole. After that it is the agent's, and nothing is written there from outside."""
    if os.path.exists(home):
        return
    os.makedirs(os.path.dirname(home), 0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=os.path.dirname(home)) as scratch:
        draft = Path(scratch, "home")
        draft.mkdir(0o700)
        for name, text in copies.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text)
        for name, target in sorted(links.items(), reverse=True):  # Nothing is then made through a link.
            if os.path.exists(target) and not os.path.lexists(draft / name):
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).symlink_to(target)
        try:
            draft.rename(home)
        except OSError:
            if not os.path.isdir(home):  # Otherwise another sandbox has just made it.
                raise
