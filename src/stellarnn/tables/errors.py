"""Errors for files that cannot be parsed, as opposed to bugs in the code that reads them."""

import csv
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast

from astropy.io import fits
from isal import isal_zlib

# Receives the description of one invalid row. If it returns, the reader skips that row.
type RowErrorHandler = Callable[[str], object]

# These always describe the file, whichever call raises them. Astropy parses a header card, and
# raises VerifyError, only when the card's value is first accessed.
FILE_ERRORS: tuple[type[Exception], ...] = (
    OSError,
    EOFError,
    csv.Error,
    fits.VerifyError,
    zipfile.BadZipFile,
    zlib.error,
    cast("type[Exception]", isal_zlib.IsalError),  # the stub declares it as an instance
)

# Parsers raise these for malformed input, but they also indicate a bug when our code raises them.
_AMBIGUOUS_ERRORS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    NameError,
    TypeError,
)

_MAX_MESSAGE_LENGTH = 400


def summarize_error(error: BaseException | str) -> str:
    """Return the first line of the message of `error`; Astropy's later lines quote the data."""
    first_line = str(error).strip().partition("\n")[0]
    return first_line[:_MAX_MESSAGE_LENGTH]


def describe_damage(cause: BaseException | str) -> str:
    """Return the message for a file that is unreadable because of `cause`."""
    return f"the file is damaged or unreadable ({summarize_error(cause)}); fetch or save it again"


@contextmanager
def translate_parser_errors() -> Iterator[None]:
    """Convert the errors that a third-party parser raises on malformed input to `ValueError`.

    Astropy does not validate headers, so a damaged one raises an arbitrary built-in exception.
    Wrap only the library's calls: a bug in any other code in the block would be misreported.
    """
    try:
        yield
    except _AMBIGUOUS_ERRORS as error:
        raise ValueError(describe_damage(error)) from error
