"""Read and write the tables between `<!-- figures: NAME -->` and `<!-- end -->` in the manual."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

type TableRows = list[Sequence[object]]  # The column names, followed by the data rows.

PAGES = sorted((Path(__file__).parents[1] / "docs").rglob("*.md"))


def format_fraction(is_selected: np.ndarray) -> str:
    """Return the fraction of true values in `is_selected` as a percentage."""
    return f"{np.mean(is_selected):.1%}"


def format_markdown(rows: TableRows) -> str:
    """Return `rows` as a Markdown table."""
    header, *body = rows
    separator = ["---"] * len(header)
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, separator, *body))


def compile_block_pattern(name: str) -> re.Pattern[str]:
    """Return a pattern that matches the table `name`, without its markers."""
    return re.compile(rf"(?<=<!-- figures: {name} -->\n)(?:\|.*\n)*(?=<!-- end -->)")


def _read_manual() -> str:
    return "".join(page.read_text(encoding="utf-8") for page in PAGES)


def list_table_names() -> list[str]:
    """Return the name of every measured table in the manual."""
    return re.findall(r"^<!-- figures: (\w+) -->$", _read_manual(), re.MULTILINE)


def read_documented_table(name: str) -> str:
    """Return the Markdown of the table `name`, which must occur exactly once in the manual."""
    [markdown] = compile_block_pattern(name).findall(_read_manual())
    return markdown


def rewrite_tables(tables: dict[str, TableRows]) -> None:
    """Print each table, and replace the table of the same name in the manual."""
    for name, rows in tables.items():
        markdown = format_markdown(rows)
        print(name, markdown, sep="\n")
        for page in PAGES:
            text = page.read_text(encoding="utf-8")
            new_text, replacement_count = compile_block_pattern(name).subn(markdown, text)
            if replacement_count:
                page.write_text(new_text, encoding="utf-8")
