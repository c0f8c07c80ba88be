"""Putting the scripted agent on a PATH."""

import shlex
import sys
from pathlib import Path


def install_scripted_agent(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    command = shlex.join([sys.executable, "-I", "-S", str(Path(__file__).with_name("agent.py"))])
    program = folder / "dad-scripted"
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    return program
