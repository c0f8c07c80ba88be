"""The manual of this build. A wheel carries it inside the package; in a checkout it is `docs/`."""

from pathlib import Path

import dad

PACKED = Path(dad.__file__).with_name("manual")
FOLDER = PACKED if PACKED.is_dir() else PACKED.parent.with_name("docs")


def pages() -> dict[str, Path]:
    return {page.stem: page for page in sorted(FOLDER.glob("*.md"))}


def schemas() -> dict[str, Path]:
    return {f"schemas/{file.stem}": file for file in sorted(FOLDER.glob("schemas/*.json"))}


def topics() -> dict[str, Path]:
    return pages() | schemas()
