"""Reading and changing `config.toml`, and the JSON Schemas of the files that people edit."""

import json
from functools import reduce
from typing import Any

from pydantic import BaseModel

from dad import paths
from dad.config import settings, toml
from dad.config.project import Project
from dad.config.schedules import SchedulesFile
from dad.errors import DadError

MODELS: dict[str, type[BaseModel]] = {
    "project": Project,
    "config": settings.Settings,
    "schedules": SchedulesFile,
}


def listing(file: toml.File) -> list[dict[str, Any]]:
    """Each setting with the value in force, and where that comes from."""
    loaded, overrides = settings.load(file), settings.overrides()
    rows = []
    for key, row in settings.ROWS.items():
        table, _, name = key.rpartition(".")
        written = name in (file.data.get(table, {}) if table else file.data)
        source = settings.variable(key) if key in overrides else "file" if written else "default"
        value = reduce(getattr, key.split("."), loaded)
        rows.append({"key": key, "value": value, "source": source, "help": row.description})
    return rows


def spell(value: Any) -> str:
    """A value as `config set` takes it."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def change(key: str, text: str | None) -> None:
    """Set a key, or with None go back to its default."""
    from dad.config import entries

    settings.find(key)
    value = None if text is None else settings.parse(key, text)
    table, _, name = key.rpartition(".")
    path = paths.config_file("config")
    with toml.edit(path) as document:
        if not table:
            entries.put(document, name, value)
        elif not isinstance(document.get(table, {}), dict):
            raise DadError(f"{path}: {table} must be a [{table}] table; fix that first")
        elif table in document:
            entries.put(document[table], name, value)
        elif value is not None:
            document[table] = {name: value}


def schema(name: str) -> dict[str, Any]:
    if name not in MODELS:
        raise DadError(f"there is no schema '{name}'; there are: {', '.join(MODELS)}")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **MODELS[name].model_json_schema()}
