"""The one reader and the one editor of TOML files that people also edit by hand.

`read` gives a `File`, which checks its data against a model and says on which line each problem is.
`edit` changes a file under a lock, keeps all that it was not asked to change, and replaces it in one step.
"""

import fcntl
import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from dad.config import outline
from dad.config.outline import Where
from dad.errors import DadError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails
    from tomlkit import TOMLDocument

M = TypeVar("M", bound=BaseModel)

LARGEST_FILE = 1 << 20
BOM = "\ufeff"
FIXES = {
    "bool_type": "must be true or false, without quotes",
    "int_type": "must be a whole number, without quotes",
    "int_parsing": "must be a whole number",
    "string_type": "must be text in quotes",
    "list_type": "must be a list: [...], or a [[table]] for each entry",
    "model_type": "must be a table",
    "dict_type": "must be a table",
    "missing": "is missing; add it",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
    "literal_error": "must be {expected}",
}


class Section(BaseModel):
    """The base of a file's models. A field's description is its help, in listings and in the JSON Schema."""

    model_config = ConfigDict(
        defer_build=True, frozen=True, strict=True, json_schema_extra={"additionalProperties": False}
    )


class Problem(DadError):
    """A fault in a file, to raise or to list."""

    def __init__(self, path: str, line: int, message: str, error: bool = True, where: Where = ()) -> None:
        super().__init__(f"{path}:{line}: {message}", "bad_file")
        self.path, self.line, self.message, self.where = path, line, message, where
        self.error = error  # Otherwise a warning: the file can be used.


@dataclass(frozen=True)
class File:
    path: str
    text: str
    data: dict[str, Any]

    def problem(self, where: Where, message: str, error: bool = True) -> Problem:
        """A problem on the line of that key or table, or else of the nearest table around it."""
        around = (where[:depth] for depth in range(len(where), 0, -1))
        return Problem(self.path, next(filter(None, map(self._lines.get, around)), 1), message, error, where)

    def validate(self, model: type[M], where: Where = ()) -> M:
        """The file, or one table of it, as a model. Raises the first problem."""
        try:
            return model.model_validate(self.at(where))
        except ValidationError as failure:
            fault = failure.errors()[0]
            raise self.problem(where + fault["loc"], explain(fault)) from None

    def at(self, where: Where) -> Any:
        found: Any = self.data
        for step in where:
            found = found[step]
        return found

    def unknown_keys(self, model: type[BaseModel]) -> list[Problem]:
        """A warning for each key that nothing reads."""
        return [
            self.problem((*where, key), _advice(key, known, model if where else None), error=False)
            for where, key, known in _strangers(self.data, model, ())
        ]

    @cached_property
    def _lines(self) -> dict[Where, int]:
        return outline.lines(self.text)


def read(path: str) -> File:
    """A missing file reads as an empty one."""
    text = _plain(_text(path))
    return File(path, text, _parse(path, text).unwrap() if text else {})


def explain(fault: "ErrorDetails") -> str:
    """One of pydantic's findings, in the words of a TOML file."""
    key = next((step for step in reversed(fault["loc"]) if isinstance(step, str)), "the entry")
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fix := FIXES.get(fault["type"]):
        return f"{key} {fix.format_map(fault.get('ctx', {}))}"
    return f"{key}: {fault['msg']}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a sentence about a word that is not one of the choices."""
    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), spellings, n=1)
    return f"; did you mean '{spellings[close[0]]}'?" if close else ""


def _advice(key: str, known: Iterable[str], top: type[BaseModel] | None) -> str:
    if top and key in top.model_fields:
        return f"'{key}' is a top-level key, and has no effect here; move it above the first [table] header"
    return f"unknown key '{key}' is ignored{suggest(key, known)}"


def _strangers(data: Any, kind: Any, where: Where) -> Iterator[tuple[Where, str, Iterable[str]]]:
    if isinstance(kind, type) and issubclass(kind, BaseModel) and isinstance(data, dict):
        fields = {field.alias or name: field for name, field in kind.model_fields.items()}
        for key, value in data.items():
            if key in fields:
                yield from _strangers(value, fields[key].annotation, (*where, key))
            else:
                yield where, key, fields
    elif get_origin(kind) in (list, dict) and isinstance(data, list | dict):
        for step, entry in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _strangers(entry, get_args(kind)[-1], (*where, step))
    else:
        for choice in get_args(kind):
            yield from _strangers(data, choice, where)


def _text(path: str) -> str:
    if not os.path.exists(path):
        return ""
    if not os.path.isfile(path):
        raise DadError(f"{path} is not a regular file", "bad_file")
    try:
        with open(path, "rb") as file:
            content = file.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise DadError(f"{path} is over the limit of 1 MiB", "bad_file")
        return content.decode()
    except UnicodeDecodeError as failure:
        line = content.count(b"\n", 0, failure.start) + 1
        raise Problem(path, line, "this is not UTF-8 text; save the file as UTF-8") from None
    except OSError as failure:
        raise DadError(f"cannot read {path}: {failure.strerror}", "bad_file") from None


def _parse(path: str, text: str) -> "TOMLDocument":
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        return tomlkit.parse(text)
    except TOMLKitError as failure:
        raise Problem(path, *outline.syntax_error(text, failure)) from None


@contextmanager
def edit(path: str, mode: int | None = None) -> Iterator["TOMLDocument"]:
    """Change the document in the block; it is saved, as by `rewrite`, if the block ends normally."""
    with _rewriting(path, mode) as (text, save):
        before = text.removesuffix("\n") + "\n" if text else ""
        document = _parse(path, before)
        yield document
        if (after := document.as_string()) != before:
            if _parse(path, after).unwrap() != document.unwrap():
                raise DadError(f"{path} is laid out in a way that dad cannot change safely; edit it by hand")
            save(after)


def rewrite(path: str, change: Callable[[str], str], mode: int | None = None) -> None:
    """Change a text file of any format. `change` sees no BOM or CRLF, and the file keeps them.

    A link stays a link. The file keeps its permissions, unless `mode` gives them.
    """
    with _rewriting(path, mode) as (text, save):
        if (after := change(text)) != text:
            save(after)


@contextmanager
def _rewriting(path: str, mode: int | None) -> Iterator[tuple[str, Callable[[str], None]]]:
    def save(text: str) -> None:
        text = text.replace("\n", "\r\n") if "\r\n" in saved else text
        content = (BOM + text if saved.startswith(BOM) else text).encode()
        if len(content) > LARGEST_FILE:
            raise DadError(f"this change would take {path} over the limit of 1 MiB")
        _replace(target, content, mode)

    target = os.path.realpath(path)
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with _locked(os.path.dirname(target)):
            saved = _text(path)
            yield _plain(saved), save
    except UnicodeEncodeError:
        raise DadError(f"cannot write {path}: the new text is not valid UTF-8") from None
    except OSError as failure:
        raise DadError(f"cannot write {path}: {failure.strerror}") from None


def _plain(saved: str) -> str:
    return saved.removeprefix(BOM).replace("\r\n", "\n")


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """The folder is the lock: the file is about to be replaced, and a lock file would litter dotfiles."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _replace(path: str, content: bytes, mode: int | None) -> None:
    if os.path.exists(path):
        if not os.access(path, os.W_OK):
            raise DadError(f"cannot write {path}: it is read-only")
        mode = mode or stat.S_IMODE(os.stat(path).st_mode)
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".dad-")
    try:
        with open(descriptor, "wb") as file:
            os.fchmod(descriptor, mode or 0o600)
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    except BaseException:
        os.unlink(draft)
        raise
