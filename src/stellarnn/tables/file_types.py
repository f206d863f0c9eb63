"""The file type that each suffix stands for."""

import os
from pathlib import Path

# The types that can be both read and written.
FILE_TYPES = {
    ".fits": "fits",
    ".fit": "fits",
    ".fts": "fits",
    ".ecsv": "ecsv",
    ".csv": "csv",
    ".tsv": "tsv",
    ".txt": "text",
    ".dat": "text",
    ".parquet": "parquet",
    ".vot": "votable",
    ".xml": "votable",
    ".tbl": "ipac",
    ".ipac": "ipac",
}
# Observers' names for columns of text, as in the archives of transients.
_OTHER_TEXT_SUFFIXES = ".ascii .asci .asc .text .flm .flam .flx .spec .spectrum .sp .lrs"
READABLE_FILE_TYPES = {
    **FILE_TYPES,
    **dict.fromkeys(_OTHER_TEXT_SUFFIXES.split(), "text"),
    ".votable": "votable",
    ".cor": "fortran",
    ".zip": "zip",
}

# Text whose cells are separated by a character, and which has no metadata.
DELIMITED_FILE_TYPES = ("csv", "tsv", "text")


def get_suffix(path: Path) -> str:
    """Return the suffix of `path` in lower case, ignoring a final ".gz"."""
    name = path.name.lower().removesuffix(".gz")
    return os.path.splitext(name)[1]  # noqa: PTH122, because constructing a Path is slower


def get_file_type(path: Path) -> str:
    """Return the writable file type that the suffix of `path` names."""
    suffix = get_suffix(path)
    if suffix not in FILE_TYPES:
        raise ValueError(f"{path}: the name must end in one of {', '.join(FILE_TYPES)}")
    return FILE_TYPES[suffix]


def get_stem(path: Path) -> str:
    """Return the file name of `path` without its suffix: "vega" for vega.fits.gz."""
    return path.name.removesuffix(".gz").rsplit(".", 1)[0]
