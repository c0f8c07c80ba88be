"""A deck that exists only for as long as the demo does."""

import os
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dad import paths
from dad.demo import project
from dad.demo.install import install_scripted_agent
from dad.errors import DadError
from dad.local import startup
from dad.tmux.version import require_tmux

GIT = {"GIT_CONFIG_GLOBAL": os.devnull} | {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "dad demo"), ("EMAIL", "demo@example.invalid"))
}


def _enter(root: Path) -> None:
    """Point this process, and so all that it starts, at the demo's deck and nothing of the user's."""
    for name in [name for name in os.environ if name.startswith((paths.PREFIX, "GIT_"))]:
        del os.environ[name]
    programs = install_scripted_agent(root / "bin").parent
    (programs / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (programs / "python").chmod(0o755)
    os.environ.update(
        GIT, DOT_AGENT_DECK_HOME=str(root / "deck"), PATH=f"{programs}:{os.environ.get('PATH', os.defpath)}"
    )


@contextmanager
def running() -> Iterator[None]:
    require_tmux()
    if not shutil.which("git"):
        raise DadError("the demo needs git; install it with `apt install git` or `brew install git`")
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="dad-demo-", ignore_cleanup_errors=True) as scratch:
        shop = Path(scratch, "shop")
        _enter(Path(scratch))
        project.create(shop)
        os.chdir(shop)
        try:
            run = startup.call("run.start", dir=str(shop), prompt=project.REQUEST)
            name, prompt = "release-notes", "Draft the release notes, and tag the release."
            startup.call("agent.new", dir=str(shop), name=name, command=project.command(name), prompt=prompt)
            startup.call("value.set", key="selection", value={"tab": run["id"]})
            yield
        finally:
            with suppress(DadError):
                startup.stop_daemon(force=True)
            if os.path.islink(link := paths.run()):
                os.unlink(link)
