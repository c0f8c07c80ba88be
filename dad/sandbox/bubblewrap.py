"""The sandbox on Linux. It starts from an empty root, and the private git directory takes the shared one's place."""

import os
from collections.abc import Iterator
from pathlib import Path

from dad.sandbox.box import Box
from dad.sandbox.reach import Reach

PROGRAM = "bwrap"
ADVICE = "install bubblewrap, and allow it user namespaces"
ISOLATION = ("--unshare-all", "--share-net", "--die-with-parent", "--cap-drop", "ALL")
PROBE = (*ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "true")
SYSTEM = (
    "/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store", "/run/current-system",
    "/home/linuxbrew",
)  # fmt: skip
BORROWED = "/run/dad/objects"


def borrowed_objects(box: Box) -> str:
    return BORROWED


def arguments(box: Box, reach: Reach) -> list[str]:
    # Ctrl+C is ignored out here, where it would end the whole sandbox, and restored for the command.
    inside = ["/usr/bin/env", "--default-signal=INT,QUIT"]
    return [
        *ISOLATION,
        "--proc",
        "/proc",
        "--dev",
        "/dev",
        *_mounts(box, reach),
        "--chdir",
        os.getcwd(),
        *inside,
    ]


def _mounts(box: Box, reach: Reach) -> Iterator[str]:
    resolver = os.path.realpath("/etc/resolv.conf")
    wanted = dict.fromkeys(filter(os.path.exists, (*SYSTEM, resolver, *reach.read)), "--ro-bind")
    wanted |= dict.fromkeys(reach.write, "--bind")
    wanted |= dict.fromkeys(("/tmp", *reach.hidden), "--tmpfs")
    wanted |= {os.path.realpath(path): how for path, how in wanted.items()}
    wanted |= dict.fromkeys(
        (box.top, *filter(os.path.isdir, box.pinned)), "--ro-bind" if box.access == "read" else "--bind"
    )
    made: dict[Path, str] = {}
    for path, how in sorted((Path(path), how) for path, how in wanted.items()):
        around = next((made[parent] for parent in path.parents if parent in made), "--tmpfs")
        shadowed = how == "--ro-bind" and around != "--tmpfs" and str(path) != box.top
        if not shadowed:
            made[path] = how
            yield from (how, str(path)) if how == "--tmpfs" else (how, str(path), str(path))
    yield from ("--ro-bind", os.path.join(box.common, "objects"), BORROWED)
    yield from ("--bind" if box.access == "commit" else "--ro-bind", box.private_git, box.common)
    for file in filter(os.path.isfile, (os.path.join(box.top, ".git"), *box.guarded)):
        yield from ("--ro-bind", file, file)
