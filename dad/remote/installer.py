"""Runs on the host, straight from the uploaded wheel, so it uses the standard library alone.

Each build gets an environment of its own. Until the last step switches one link, nothing in use has changed.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

from dad import __version__

ROOT = ".local/share/dad"  # Under the home directory.
COMMANDS = ("dad", "dot-agent-deck")
KEPT_BUILDS = 3
STEP = "step: "


def step(text: str) -> None:
    print(STEP + text, flush=True)


def install(wheel: str, build: str) -> None:
    root = Path.home() / ROOT
    environment = root / "builds" / build
    environment.parent.mkdir(parents=True, exist_ok=True)
    with open(root / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (environment / "verified").exists() and works(environment):
            step(f"Build {build} is already there")
        else:
            create(environment, wheel)
        (environment / "verified").touch()
        point(root / "current", environment)
        for name in COMMANDS:
            offer(Path.home() / ".local/bin" / name, root / "current/bin" / name)
        prune(environment.parent)


def create(environment: Path, wheel: str) -> None:
    python = environment / "bin/python"
    shutil.rmtree(environment, ignore_errors=True)
    try:
        if uv := shutil.which("uv"):
            step(f"Installing build {environment.name} and its dependencies with uv")
            call(uv, "venv", "--quiet", "--no-project", "--python", sys.executable, environment)
            call(uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", python, wheel)
        else:
            step(f"Installing build {environment.name} and its dependencies with pip")
            call(sys.executable, "-m", "venv", environment)
            call(python, "-m", "pip", "install", "--quiet", "--no-input", "--no-user", wheel)
        step("Verifying it")
        if not works(environment):
            sys.exit("the new build does not start")
    except BaseException:
        shutil.rmtree(environment, ignore_errors=True)
        raise


def call(*command: str | Path) -> None:
    if status := subprocess.call(command, stdin=subprocess.DEVNULL):
        sys.exit(status)


def works(environment: Path) -> bool:
    """The command runs, and so do the compiled libraries that the daemon needs."""
    try:
        subprocess.check_call([environment / "bin/python", "-I", "-c", "import dad.api.agents, psutil"])
        return __version__.encode() in subprocess.check_output([environment / "bin/dad", "--version"]).split()
    except (OSError, subprocess.CalledProcessError):
        return False


def point(link: Path, target: Path) -> None:
    draft = link.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)


def offer(link: Path, target: Path) -> None:
    """A convenience for shells on the host. dad itself goes by `current`, so a taken name costs nothing."""
    if link.is_symlink() and link.readlink() == target:
        return
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    except FileExistsError:
        step(f"Leaving {link} alone, as dad did not put it there; this build is {target}")
    except OSError as failure:
        step(f"Cannot link {link} ({failure.strerror}); this build is {target}")


def prune(builds: Path) -> None:
    """Remove old builds, except any that a process still runs from."""
    if not shutil.which("ps"):
        return
    running = subprocess.run(["ps", "-Awwo", "args="], capture_output=True).stdout
    newest_first = sorted(builds.glob("*/verified"), key=os.path.getmtime, reverse=True)
    for marker in newest_first[KEPT_BUILDS:]:
        if bytes(marker.parent) not in running:
            shutil.rmtree(marker.parent, ignore_errors=True)


if __name__ == "__main__":
    os.environ.pop("PYTHONPATH")  # It names the wheel, which would pass for the installed copy.
    try:
        install(*sys.argv[1:])
    except OSError as failure:
        sys.exit(str(failure))
