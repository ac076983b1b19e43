"""The TOML and JSON files that users edit: checked field by field, with errors that name it."""

import difflib
import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from lobula.drivers.errors import LobulaError
from lobula.drivers.files import SMALL_FILE_BYTES, not_utf8, read_bytes

_MOST_SHOWN = 40
ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Section(BaseModel):
    """A table of fields. Their names may be in any letter case; an unknown one is an error."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = {}
        for written, value in given.items():
            name = written.strip().lower().replace("-", "_")
            if name not in cls.model_fields:
                guess = difflib.get_close_matches(name, cls.model_fields, n=1)
                hint = f"Did you mean {guess[0]}" if guess else "Is it in the right section"
                raise ValueError(f"unknown field {written[:_MOST_SHOWN]!r}. {hint}?")
            if isinstance(value, bool) and cls.model_fields[name].annotation in (int, float):
                raise ValueError(f"{name} should be a number")
            if name in fields:
                raise ValueError(f"{name} is given twice")
            fields[name] = value
        return fields

    @classmethod
    def checked(cls, fields: object, source: object) -> Self:
        """Raises `LobulaError`, naming the source and the first field that is wrong."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise LobulaError(f"{source}: {_describe(error.errors()[0])}") from None

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        return cls.checked(
            _parse(path, "TOML", lambda raw: tomllib.loads(raw.decode("utf-8-sig"))), path
        )

    @classmethod
    def from_json(cls, path: Path, limit_bytes: int = SMALL_FILE_BYTES) -> Self:
        return cls.checked(_parse(path, "JSON", json.loads, limit_bytes), path)

    @classmethod
    def from_json_text(cls, text: str, source: object) -> Self:
        try:
            return cls.checked(json.loads(text), source)
        except (ValueError, RecursionError):
            raise LobulaError(f"{source} is damaged: it holds invalid JSON.") from None


class Document(Section):
    """A whole file. One from a newer Lobula is named as such, before its fields are looked at."""

    newest_version: ClassVar[int] = 1

    @model_validator(mode="before")
    @classmethod
    def _not_newer(cls, given: Any) -> Any:
        found = given.get("version") if isinstance(given, dict) else None
        if isinstance(found, int) and found > cls.newest_version:
            raise ValueError(f"version: {found} is from a newer Lobula. Upgrade Lobula to open it")
        return given


def _parse(
    path: Path, language: str, parse: Callable[[bytes], object], limit_bytes: int = SMALL_FILE_BYTES
) -> object:
    try:
        return parse(read_bytes(path, limit_bytes))
    except UnicodeDecodeError:
        raise not_utf8(path) from None
    except RecursionError:
        raise LobulaError(f"{path} is nested too deeply.") from None
    except ValueError as error:
        raise LobulaError(f"{path} is not valid {language}: {error}.") from None


def _describe(error: ErrorDetails) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
    place = "".join(steps).removeprefix(".")
    if error["type"] == "value_error":
        problem = error["msg"].removeprefix("Value error, ")
    elif error["type"] == "missing":
        problem = "is missing"
    elif error["type"] == "too_short":
        problem = f"needs at least {error['ctx']['min_length']} entries"
    elif error["type"] == "model_type":
        problem = "should be a table of named fields"
    else:
        problem = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r:.{_MOST_SHOWN}}"
    sentence = problem if problem.endswith("?") else f"{problem}."
    return f"{place}: {sentence}" if place else sentence
