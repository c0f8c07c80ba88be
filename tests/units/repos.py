"""Real git repositories for tests."""

import os
import subprocess
from pathlib import Path

ISOLATED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "file",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
}


def git(directory, *arguments, check=True):
    done = subprocess.run(
        ["git", *map(str, arguments)],
        cwd=directory,
        env=os.environ | ISOLATED,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.strip()


def write(directory, files):
    for name, text in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def commit(directory, files, message="Change files"):
    write(directory, files)
    git(directory, "add", "--", *files)
    git(directory, "commit", "-qm", message)
    return git(directory, "rev-parse", "HEAD")


def repository(path, files=None):
    path.mkdir(parents=True, exist_ok=True)
    git(path, "init", "-qb", "main")
    commit(path, {"README": "one\ntwo\nthree\n", **(files or {})}, "Start")
    return path


def branches(directory):
    return git(directory, "branch", "--format=%(refname:short)").split()
