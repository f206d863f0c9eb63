"""Validate and convert the values of an instrument's settings.

Each setting of `Instrument` declares a `Parser`. Parsers are composable: the setting ``bands`` is a
`ListParser` of an `IntervalParser` of a `QuantityParser`.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import astropy.units as u
import numpy as np

from ..._utils.validation import check_integer, check_number

# (wavelength, value) points, sorted by wavelength. A curve is linear between its points.
type Curve = tuple[tuple[u.Quantity, float], ...]

_MAX_CURVE_POINTS = 2000


class Parser[T](Protocol):
    """A converter from a user's value to the immutable value that `Instrument` stores."""

    def parse(self, name: str, value: object) -> T:
        """Return the converted `value`, or raise an error that mentions the setting's `name`."""
        ...


class TextParser:
    """Accept any value, as a string."""

    def parse(self, name: str, value: object) -> str:
        return str(value)


@dataclass(frozen=True)
class IntegerParser:
    """Accept an integer from `minimum` to `maximum`."""

    minimum: int
    maximum: int

    def parse(self, name: str, value: object) -> int:
        return check_integer(name, value, self.minimum, self.maximum)


@dataclass(frozen=True)
class NumberParser:
    """Accept a real number from `minimum` to `maximum`."""

    minimum: float
    maximum: float

    def parse(self, name: str, value: object) -> float:
        return check_number(name, value, self.minimum, self.maximum)


@dataclass(frozen=True)
class QuantityParser:
    """Accept a scalar quantity, or a string such as "1.4 s", and convert it to `unit`.

    `minimum` and `maximum` are in `unit`.
    """

    unit: str
    minimum: float
    maximum: float

    def parse(self, name: str, value: object) -> u.Quantity:
        try:
            quantity = u.Quantity(value)
        except TypeError, ValueError:
            raise ValueError(f"{name} must be a number and a unit, not {value!r}") from None
        if quantity.unit == u.dimensionless_unscaled:
            raise ValueError(f'{name} needs a unit, as in "{value} {self.unit}"')
        if not quantity.isscalar or not quantity.unit.is_equivalent(self.unit):
            raise ValueError(f"{name} must be one value in a unit like {self.unit}, not {quantity}")

        # Round to 12 digits, so that "0.75 um" and "750 nm" give equal instruments.
        number = float(f"{quantity.to_value(self.unit):.12g}")
        if not self.minimum <= number <= self.maximum:
            raise ValueError(
                f"{name} must be from {self.minimum:g} to {self.maximum:g} {self.unit}, "
                f"not {quantity}"
            )
        converted = number * u.Unit(self.unit)
        converted.flags.writeable = False
        return converted


# The limits are those of the extinction law.
WAVELENGTH_PARSER = QuantityParser("nm", 100, 6000)


@dataclass(frozen=True)
class OptionalParser[T]:
    """Accept None, or a value that `value_parser` accepts."""

    value_parser: Parser[T]

    def parse(self, name: str, value: object) -> T | None:
        if value is None:
            return None
        return self.value_parser.parse(name, value)


@dataclass(frozen=True)
class ListParser[T]:
    """Accept a list of `min_length` to `max_length` items, and convert it to a tuple."""

    item_parser: Parser[T]
    min_length: int
    max_length: int

    def parse(self, name: str, value: object) -> tuple[T, ...]:
        items = _as_list(name, value, expected="a list")
        if not self.min_length <= len(items) <= self.max_length:
            raise ValueError(
                f"{name} must have {self.min_length} to {self.max_length} entries, not {len(items)}"
            )
        return tuple(
            self.item_parser.parse(f"{name}[{index}]", item) for index, item in enumerate(items)
        )


@dataclass(frozen=True)
class PairParser[First, Second]:
    """Accept a list of two items, and convert it to a tuple."""

    first_parser: Parser[First]
    second_parser: Parser[Second]

    def parse(self, name: str, value: object) -> tuple[First, Second]:
        items = _as_list(name, value, expected="a pair")
        if len(items) != 2:
            raise ValueError(f"{name} must be a pair, not {value!r}")
        first, second = items
        return self.first_parser.parse(name, first), self.second_parser.parse(name, second)


@dataclass(frozen=True)
class IntervalParser[T: (int, u.Quantity)]:
    """Accept a pair of bounds in increasing order."""

    bound_parser: Parser[T]

    def parse(self, name: str, value: object) -> tuple[T, T]:
        low, high = PairParser(self.bound_parser, self.bound_parser).parse(name, value)
        if not low < high:
            raise ValueError(f"{name} must go from low to high, not from {low} to {high}")
        return low, high


@dataclass(frozen=True)
class CurveParser:
    """Accept None, or (wavelength, value) pairs in any order, and convert them to a `Curve`.

    The values must be from `minimum` to `maximum`.
    """

    minimum: float
    maximum: float

    def parse(self, name: str, value: object) -> Curve | None:
        if value is None:
            return None
        point_parser = PairParser(WAVELENGTH_PARSER, NumberParser(self.minimum, self.maximum))
        points = sorted(ListParser(point_parser, 2, _MAX_CURVE_POINTS).parse(name, value))
        wavelengths_nm = [wavelength.value for wavelength, _ in points]
        for previous_nm, nm in pairwise(wavelengths_nm):
            if nm == previous_nm:
                raise ValueError(f"{name} gives the wavelength {nm:g} nm twice")
        return tuple(points)


def flatten_sections(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of all nested TOML sections in one dictionary, in lower case.

    Sections have no meaning: they only group keys for the reader.
    """
    flat_settings: dict[str, Any] = {}
    for key, value in settings.items():
        entries = flatten_sections(value) if isinstance(value, dict) else {key.lower(): value}
        duplicate_keys = entries.keys() & flat_settings.keys()
        if duplicate_keys:
            raise ValueError(f"{min(duplicate_keys)} is given twice")
        flat_settings |= entries
    return flat_settings


def serialize_value(value: object) -> object:
    """Return a parsed `value` with each quantity replaced by a string such as "1.4 s"."""
    if isinstance(value, u.Quantity):
        return f"{value.value:.12g} {value.unit}"
    if isinstance(value, tuple):
        return tuple(serialize_value(item) for item in value)
    return value


def _as_list(name: str, value: object, expected: str) -> list[object]:
    """Return the items of a list, tuple or array. `expected` describes it in the error message."""
    if not isinstance(value, list | tuple | np.ndarray) or getattr(value, "ndim", 1) == 0:
        raise ValueError(f"{name} must be {expected}, not {value!r}")
    return list(value)
