"""The JSON Schemas, and the manual's tables of keys, from the models."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from dad.config import project, schedules, settings
from dad.local import config
from dad.local.manual import FOLDER as DOCS

TABLES = {
    "settings": settings.ROWS,
    "orchestration": project.Orchestration.model_fields,
    "role": project.Role.model_fields,
    "schedule": schedules.Schedule.model_fields,
    "issues": schedules.IssueDispatch.model_fields,
}


def table(marker: re.Match[str]) -> str:
    lines = [f"<!-- {marker[1]} -->", "| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in TABLES[marker[1]].items():
        if field.description:
            default = (
                "" if field.is_required() else config.spell(field.get_default(call_default_factory=True))
            )
            default = "required" if field.is_required() else default and f"`{default}`"
            most = "".join(f" At most {bound.le}." for bound in field.metadata if hasattr(bound, "le"))
            lines.append(f"| `{key}` | {default} | {field.description}{most} |")
    return "\n".join([*lines, "<!-- end -->"])


def pages() -> Iterator[tuple[Path, str]]:
    for name in config.MODELS:
        yield DOCS / "schemas" / f"{name}.json", json.dumps(config.schema(name), indent=2) + "\n"
    for page in DOCS / "configuration.md", DOCS / "schedules.md":
        yield page, re.sub(r"<!-- (\w+) -->.*?<!-- end -->", table, page.read_text("utf-8"), flags=re.DOTALL)
