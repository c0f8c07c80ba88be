"""Each `PaneMethod` as a tool: its docstring is the description, and its fields are the arguments."""

import importlib
import inspect
import os
import pkgutil
import re
from collections.abc import Callable, Mapping
from typing import Any

import dad.api
from dad import wire
from dad.api.agents import Report
from dad.api.method import PaneMethod
from dad.api.runs import Delegate
from dad.api.usage import TakeSeed
from dad.errors import DadError

Declaration = type[PaneMethod[Any]]
# Only hooks call these. A model that did would forge its own status, or swallow its next message.
FOR_HOOKS = (Report, TakeSeed)
# What this process knows, and a model is not asked for. The wire adds the pane and its token.
SUPPLIED: Mapping[str, Callable[[], object]] = {"dir": os.getcwd, "env": lambda: dict(os.environ)}
HIDDEN = {*PaneMethod.model_fields, *SUPPLIED}


def declarations() -> dict[str, Declaration]:
    """By tool name. Model APIs allow no dot in one."""
    return {
        re.sub(r"\W", "_", each.method): each
        for module in pkgutil.iter_modules(dad.api.__path__, "dad.api.")
        for _, each in inspect.getmembers(importlib.import_module(module.name), inspect.isclass)
        if issubclass(each, PaneMethod) and hasattr(each, "method") and each not in FOR_HOOKS
    }


def arguments_schema(declaration: Declaration) -> dict[str, Any]:
    schema = declaration.model_json_schema()
    return {
        "type": "object",
        "properties": {
            name: {key: value for key, value in field.items() if key != "title"}
            for name, field in schema["properties"].items()
            if name not in HIDDEN
        },
        "required": [name for name in schema["required"] if name not in HIDDEN],
        "additionalProperties": False,
    } | ({"$defs": schema["$defs"]} if "$defs" in schema else {})


def call(declaration: Declaration, arguments: Mapping[str, Any]) -> Any:
    """Blocks. The daemon checks the arguments' values."""
    if unknown := arguments.keys() - (declaration.model_fields.keys() - HIDDEN):
        raise DadError(f"this tool has no argument {', '.join(sorted(unknown))}", "invalid")
    supplied = {name: find() for name, find in SUPPLIED.items() if name in declaration.model_fields}
    answer = wire.call_as_pane(declaration.method, **arguments, **supplied)
    if declaration is Delegate and not answer["sent"]:
        busy = {role: f"it still owes a report for {id}" for role, id in answer["busy"].items()}
        causes = "; ".join(f"{role} ({why})" for role, why in (answer["missed"] | busy).items())
        raise DadError(f"the task was sent to nobody: {causes}")
    return answer
