"""The table of actions. An action's name, help and typed arguments are its function's."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from inspect import signature
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from dad.errors import DadError
from dad.web.tab import Tab

Function = Callable[..., Awaitable[None]]
F = TypeVar("F", bound=Function)


class Kind(Enum):
    LOOK = auto()  # Changes only what this tab shows. These are all that a guest may use.
    ACT = auto()
    DECIDE = auto()  # Approves, stops, removes or publishes, so only a person's own click should run it.


@dataclass(frozen=True)
class Action:
    name: str
    help: str
    kind: Kind
    arguments: type[BaseModel]
    run: Function


ACTIONS: dict[str, Action] = {}


def action(kind: Kind) -> Callable[[F], F]:
    def register(function: F) -> F:
        _, *parameters = signature(function).parameters.values()
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in parameters
        }
        name = function.__name__
        arguments = create_model(name, __config__=ConfigDict(extra="forbid", defer_build=True), **fields)
        ACTIONS[name] = Action(name, function.__doc__ or "", kind, arguments, function)
        return function

    return register


async def perform(tab: Tab, name: str, arguments: dict[str, Any]) -> None:
    if not (chosen := ACTIONS.get(name)):
        raise DadError(f"there is no action {name!r}; reload the page", "not_found")
    if tab.share and chosen.kind is not Kind.LOOK:
        raise DadError("This link is view-only.", "forbidden")
    try:
        checked = chosen.arguments.model_validate(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        raise DadError(f"{first['loc'][0]}: {first['msg']}", "invalid") from None
    try:
        await chosen.run(tab, **dict(checked))
    finally:
        tab.stale.set()
        if chosen.kind is not Kind.LOOK:
            tab.outdated.set()


def confirm(tab: Tab, title: str, button: str, then: Function, lines: list[str], /, **arguments: Any) -> None:
    tab.open("confirm", title=title, button=button, action=then.__name__, lines=lines, arguments=arguments)
