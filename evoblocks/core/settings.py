"""Frozen settings that check themselves. Flags and config keys are made from their fields."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

from evoblocks.core.errors import InputError, unknown

UNLIMITED = 10**9  # as a budget
MAX_RESULTS = 2 * 10**8  # population times cases
PRESETS = ("default", "paper")
Implied = Mapping[tuple[str, object], Mapping[str, object]]
Value = TypeVar("Value", bool, int, float, str)
Documented = TypeVar("Documented")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class Need(NamedTuple):
    """What must hold of the other settings for one to have an effect, and that in words."""

    holds: Callable[[Any], object]
    words: str


def when(name: str, *values: object) -> Need:
    """The need that the setting `name` has one of these values."""
    words = f"{name} {' or '.join(map(str, values))}" if values else name
    return Need(lambda settings: getattr(settings, name) in (values or (True,)), words)


def option(
    default: Value,
    meaning: str,
    low: float = 0,
    high: float = math.inf,
    choices: Sequence[str] = (),
    needs: Need | None = None,
    metavar: str = "",
) -> Value:
    """A setting of the type of its default, from `low` to `high` or among `choices`."""
    about = {"meaning": meaning, "low": low, "high": high, "choices": choices}
    return dataclasses.field(default=default, metadata=about | {"needs": needs, "metavar": metavar})


def parsed_option(
    parse: Callable[[str, Any], Any],
    meaning: str,
    metavar: str,
    needs: Need | None = None,
    repeated: bool = False,
) -> Any:
    """A setting that is None unless given. `parse` takes its name and the value as it was typed."""
    about = {"meaning": meaning, "choices": (), "needs": needs, "metavar": metavar}
    return dataclasses.field(default=None, metadata=about | {"parse": parse, "repeated": repeated})


def finite_number(name: str, value: Any) -> float | None:
    if value == "":
        return None
    try:
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be a number, not {value!r:.40}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    # What a setting's value implies for the defaults of the others. Later entries win.
    IMPLIED: ClassVar[Implied] = {}
    given: ClassVar[frozenset[str]] = frozenset()  # of an instance: what was not left to default

    @classmethod
    def make(cls, **given: object) -> Self:
        """Build from users' keys and values. A value that would do nothing is refused."""
        settings = cls.from_values(given)
        idle, given = settings.idle(), normal_keys(given)
        usual = cls.from_values({key: value for key, value in given.items() if key not in idle})
        settings.refuse_idle(k for k in given if getattr(settings, k) != getattr(usual, k))
        return settings

    def idle(self) -> dict[str, str]:
        """The settings that the others leave with no effect, and for each when it has one."""
        needs = {field.name: field.metadata["needs"] for field in dataclasses.fields(self)}
        return {name: need.words for name, need in needs.items() if need and not need.holds(self)}

    def refuse_idle(self, names: Iterable[str]) -> None:
        idle = self.idle()
        for name in names:
            if name in idle:
                raise InputError(f"{name} would do nothing here: it is for {idle[name]}")

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> dict[str, object]:
        """The defaults that these checked values, such as a preset, put in place of the usual."""
        implied: dict[str, object] = {}
        for (name, value), defaults in cls.IMPLIED.items():
            if (implied | dict(values)).get(name, getattr(cls, name)) == value:
                implied |= defaults
        return implied

    @classmethod
    def unchecked(cls, given: Mapping[str, object]) -> Self:
        """With each value checked by itself, but not yet for whether they go together."""
        fields = {field.name: field for field in dataclasses.fields(cls)}
        values = {}
        for key, value in given.items():
            name = normal_key(key)
            if name not in fields:
                raise InputError(unknown("parameter", key, fields))
            if name in values:
                raise InputError(f"the parameter {name} is given twice")
            values[name] = _checked(fields[name], value)
        settings = object.__new__(cls)
        defaults = {name: field.default for name, field in fields.items()}
        vars(settings).update(defaults | cls.implied(values) | values, given=frozenset(values))
        return settings

    @classmethod
    def from_values(cls, given: Mapping[str, object]) -> Self:
        """With the defaults that a preset implies. A saved config has idle values too."""
        settings = cls.unchecked(given)
        settings.__post_init__()
        return settings

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))


def normal_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def normal_keys(values: Mapping[str, object]) -> dict[str, object]:
    normal = {normal_key(key): value for key, value in values.items()}
    if len(normal) < len(values):
        raise InputError("a key is given twice, in two spellings")
    return normal


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    kind: Any = type(field.default)
    about = field.metadata
    if hasattr(value, "item") and not getattr(value, "ndim", 0):  # a NumPy scalar
        value = value.item()
    if "parse" in about:
        return None if value is None else about["parse"](field.name, value)
    if kind is float and type(value) is int:
        value = float(value)
    if kind is int and type(value) is float and value.is_integer():  # 2e6
        value = int(value)
    if type(value) is not kind:
        raise InputError(f"{field.name} must be {_KINDS[kind]}, not {value!r}")
    if about["choices"]:
        value = value.strip().lower()
        if value not in about["choices"]:
            raise InputError(
                f"{field.name} must be one of {', '.join(about['choices'])}: {value!r}"
            )
    elif kind in (int, float) and not about["low"] <= value <= min(about["high"], 2**63 - 1):
        span = f"from {about['low']:,} to {min(about['high'], 2**63 - 1):,}"
        if about["high"] == math.inf and value < about["low"]:
            span = f"at least {about['low']:,}"
        raise InputError(f"{field.name} must be {span}, not {value}")
    return value


@dataclasses.dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    # What a user asks for to get these settings, as in "it is for ...".
    JOB: ClassVar[str] = "another search"
    # The settings that a resumed run may change: they stop a run but never steer it.
    BUDGETS: ClassVar[tuple[str, ...]] = ("max_seconds",)

    seed: int = option(0, "the source of all randomness")
    max_seconds: float = option(600.0, "stop after this many seconds")


def names_of(settings: type[Settings]) -> set[str]:
    return {field.name for field in dataclasses.fields(settings)}


def lists_settings(settings: type[Settings]) -> Callable[[Documented], Documented]:
    """Add these parameters to a docstring, so that `help()` lists them."""

    def document(target: Documented) -> Documented:
        lines = [
            f"\n    {field.name}={field.default!r}: {field.metadata['meaning']}"
            + "".join(f" | {choice}" for choice in field.metadata["choices"])
            for field in dataclasses.fields(settings)
        ]
        target.__doc__ = f"{inspect.cleandoc(target.__doc__ or '')}\n\nSettings:{''.join(lines)}"
        return target

    return document


def with_default(settings: type[RunSettings], name: str, default: Any, **about: Any) -> Any:
    """The option of this name in `settings`, with another default."""
    (field,) = (each for each in dataclasses.fields(settings) if each.name == name)
    return dataclasses.field(default=default, metadata=field.metadata | about)
