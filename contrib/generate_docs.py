"""Rewrite the parts of the manual that are made from the code. With --check, only name those that are stale."""

import sys

from references import commands, config, keys, outputs

if __name__ == "__main__":
    made = {path: text for reference in (commands, config, keys, outputs) for path, text in reference.pages()}
    stale = [path for path, text in made.items() if not path.exists() or path.read_text("utf-8") != text]
    if stale and "--check" in sys.argv:
        sys.exit(f"Run `just docs`; these are stale: {', '.join(path.name for path in stale)}")
    for path in stale:
        path.write_text(made[path], "utf-8")
