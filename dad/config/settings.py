"""`config.toml`. Each setting is one row; `DOT_AGENT_DECK_<KEY>` in the environment wins over the file."""

import logging
import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_origin

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from dad import paths
from dad.config import toml
from dad.config.team import Sandbox
from dad.config.toml import Section
from dad.config.voice import Voice
from dad.errors import DadError

log = logging.getLogger(__name__)
RetryWait = Annotated[int, Field(ge=100, le=300_000)]
MOST_RETRIES = 8


def _absolute(path: str) -> str:
    if path and not os.path.isabs(os.path.expanduser(path)):
        raise ValueError(f'Invalid default_dir: "{path}" is not an absolute path (empty unsets it)')
    return os.path.expanduser(path)


def row(default: Any, help: str, least: int | None = None, most: int | None = None) -> Any:
    return Field(default, description=help, ge=least, le=most)


class Bell(Section):
    enabled: bool = row(True, "Ring the terminal's bell at all.")
    on_waiting_for_input: bool = row(True, "Ring when an agent needs input.")
    on_idle: bool = row(False, "Ring when an agent goes idle.")
    on_error: bool = row(True, "Ring on an error or a usage limit.")


class Notify(Section):
    command: str = row("", "A shell command that gets each notification as JSON on stdin. Empty is off.")
    after_secs: int = row(60, "How long something must have needed you before it is sent.", 0, 86_400)
    on_finish: bool = row(True, "Also notify when an orchestration or a scheduled run finishes.")
    timeout_secs: int = row(30, "How long the command may take before it is stopped.", 1, 600)


class Settings(Section):
    default_command: str = row("", "The command that the New Agent form starts with.")
    default_dir: Annotated[str, AfterValidator(_absolute)] = row("", "Where the directory picker opens.")
    auto_config_prompt: bool = row(True, "Accepted for dot-agent-deck's files; it changes nothing.")
    entry_lock: bool = row(False, "Drop keys typed into a worker's pane until Ctrl+e unlocks it.")
    experimental: bool = row(False, "Turns on entry_lock.")
    idle_shutdown_secs: int = row(30, "How long a daemon with nothing to do stays. 0 is for ever.", 0)
    hook_provenance: Literal["enforce", "warn"] = row(
        "enforce", "With warn, a pane's hand-off commands are accepted without its token."
    )
    delegate_readiness_buffer_ms: int = row(0, "An extra wait before a ready agent is prompted.", 0, 30_000)
    delegate_retry_schedule_ms: list[RetryWait] = Field(
        default=[20_000, 40_000, 80_000],
        max_length=MOST_RETRIES,
        description="The waits before a lost task is tried again.",
    )
    delegate_no_event_window_ms: int | None = row(
        None, "How long a worker may stay silent after a task. 0 is off; unset is 30 s.", 0, 30_000
    )
    waiting_notice_debounce_ms: int = row(
        30_000, "How long a worker waits for input before its orchestrator is told. 0 is off.", 0, 600_000
    )
    turn_end_notice_ms: int = row(
        30_000, "How long after a turn with no report the orchestrator is told. 0 is off.", 0, 600_000
    )
    draft_defer_cap_ms: int = row(60_000, "How long a prompt is held before you are told.", 0, 600_000)
    reuse_debounce_ms: int = row(
        5_000, "How long after your last key a schedule may reuse a pane.", 0, 600_000
    )
    schedule_overdue_secs: int = row(1_800, "How long an undelivered scheduled run holds back the next.", 1)
    continue_after_limit: bool = row(False, "Tell an agent to continue when its usage limit resets.")
    max_running_units: int = row(0, "How many dispatched units work at once; others queue. 0 is no limit.", 0)
    max_team_runs: int = row(3, "How many team runs work at once; others queue.", 1, 32)
    coordination_retention_days: int = row(14, "How long old hand-off files are kept. 0 is for ever.", 0)
    ssh_probe_timeout_secs: int = row(10, "How long a remote may take to answer a probe.", 1, 3_600)
    sandbox: Sandbox = Field(default_factory=Sandbox)
    bell: Bell = Field(default_factory=Bell)
    notify: Notify = Field(default_factory=Notify)
    voice: Voice = Field(default_factory=Voice)


def _rows(model: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from _rows(field.annotation, f"{name}.")
        else:
            yield prefix + name, field


ROWS = dict(_rows(Settings))


def variable(key: str) -> str:
    return paths.PREFIX + key.replace(".", "_").upper()


def read() -> toml.File:
    return toml.read(paths.config_file("config"))


def load(file: toml.File | None = None) -> Settings:
    values = (file or read()).validate(Settings).model_dump()
    for key, value in overrides().items():
        table, _, name = key.rpartition(".")
        (values[table] if table else values)[name] = value
    values["entry_lock"] |= values["experimental"]
    return Settings.model_validate(values)


def overrides() -> dict[str, Any]:
    """The settings that the environment gives. Numbers are brought within range; nonsense is ignored."""
    found = {}
    for key, field in ROWS.items():
        text = os.environ.get(variable(key))
        if text is not None:
            try:
                found[key] = parse(key, _tolerated(field, text))
            except DadError as failure:
                log.warning("%s is ignored: %s", variable(key), failure)
    return found


def _tolerated(field: FieldInfo, text: str) -> str:
    if field.annotation is bool:
        return str(text.lower() in ("1", "true")).lower()
    if get_origin(field.annotation) is Literal:
        return text.lower()
    if field.annotation == list[RetryWait] and text.strip() != "0":
        wait = FieldInfo.from_annotation(RetryWait)
        return ",".join(_within(wait, part) for part in text.split(",")[:MOST_RETRIES])
    return _within(field, text)


def _within(field: FieldInfo, text: str) -> str:
    if not field.metadata or not text.strip().isdecimal():
        return text
    number = int(text)
    for bound in field.metadata:
        number = max(number, getattr(bound, "ge", number))
        number = min(number, getattr(bound, "le", number))
    return str(number)


def find(key: str) -> FieldInfo:
    if key not in ROWS:
        hint = toml.suggest(key, ROWS) or f"; the keys are {', '.join(ROWS)}"
        raise DadError(f"Unknown config key: {key}{hint}")
    return ROWS[key]


def parse(key: str, text: str) -> Any:
    """A setting's value from a command line or a variable."""
    field = find(key)
    value: Any = text
    if field.annotation is bool and text not in ("true", "false"):
        raise DadError(f"{key} must be true or false")
    if field.default is None and not text:
        return None
    if get_origin(field.annotation) is list:
        value = [] if text.strip() in ("", "0") else text.split(",")
    try:
        return TypeAdapter(field.rebuild_annotation()).validate_python(value)
    except ValidationError as failure:
        raise DadError(toml.explain({**failure.errors()[0], "loc": (key,)})) from None
