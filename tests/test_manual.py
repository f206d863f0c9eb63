"""Run every example in the manual, and compare its tables with new measurements."""

import math
import re
import subprocess
import sys
from decimal import Decimal

import doc_tables
import figures
import manual_examples
import pytest
from support import import_optional

from stellarnn import _core

ROOT = manual_examples.ROOT
SLOW_PAGES = ("forecasting.md", "papers.md")
DECIMAL_PATTERN = re.compile(r"(\d+\.\d+(?:e-\d+)?)")
MEASURED_NUMBER_PATTERN = re.compile(r"(\d+\.\d+(?:e-\d+)?|\d+(?= K\b|%))")
ANY_NUMBER_PATTERN = re.compile(r"(\d+(?:\.\d+)?)")
# The tables that train models were measured with this instruction set.
DOCUMENTED_INSTRUCTION_SET = "avx2"


def make_page_parameter(page):
    marks = [pytest.mark.slow] if page.name in SLOW_PAGES else []
    return pytest.param(page, marks=marks, id=str(page.relative_to(ROOT)))


PAGES = [
    make_page_parameter(page)
    for page in manual_examples.list_pages()
    if manual_examples.parse_examples(page)
]
TABLE_NAMES = [
    *figures.QUICK_TABLES,
    *(pytest.param(name, marks=pytest.mark.slow) for name in figures.SLOW_TABLES),
]


def require_optional_imports(code):
    if re.search(r"^import onnxruntime", code, re.MULTILINE):
        import_optional("onnxruntime")


def summarize_output(output):
    """Return the column names and the line count. Trained values vary with the processor."""
    lines = output.splitlines()
    return lines[0].split(), len(lines)


@pytest.mark.parametrize("page", PAGES)
def test_page_examples_match_documented_output(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in manual_examples.parse_examples(page):
        require_optional_imports(example.code)
        output = manual_examples.run_example(example, namespace)
        if example.documented_output is not None:
            assert summarize_output(output) == summarize_output(example.documented_output)
    for name in manual_examples.list_figures(page):
        assert (tmp_path / name).is_file()


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_example_script_prints_estimates(script, tmp_path):
    require_optional_imports(script.read_text())
    output = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    assert "teff" in output.lower()


def test_every_documented_table_has_measurement():
    assert sorted(doc_tables.list_table_names()) == sorted(figures.TABLES)


def compute_tolerance(documented, is_percentage, is_reproducible):
    """Return the permitted difference from the `documented` number, which is text."""
    value = float(documented)
    last_digit = 10.0 ** Decimal(documented).as_tuple().exponent
    if is_reproducible:
        return max(0.05 * value, 3 * last_digit)
    # Training amplifies rounding: on the baseline instruction set, a rate of 64.5% became 56.6%.
    # A percentage may therefore move by two standard errors of a sample of 100, plus 2.
    if is_percentage:
        return 2 * math.sqrt(value * (100 - value) / 100) + 2
    return max(0.15 * value, 3 * last_digit)


@pytest.mark.parametrize("name", TABLE_NAMES)
def test_documented_table_matches_measurement(name, data_directory):
    measured_table = doc_tables.format_markdown(figures.TABLES[name](data_directory))
    is_reproducible = name in figures.QUICK_TABLES or _core.isa == DOCUMENTED_INSTRUCTION_SET
    if name in figures.QUICK_TABLES:
        pattern = DECIMAL_PATTERN  # The shipped models' integers must match exactly.
    elif is_reproducible:
        pattern = MEASURED_NUMBER_PATTERN
    else:
        pattern = ANY_NUMBER_PATTERN
    # Splitting on the pattern gives text at the even indices, and numbers at the odd ones.
    measured_parts = pattern.split(measured_table)
    documented_parts = pattern.split(doc_tables.read_documented_table(name))

    assert measured_parts[::2] == documented_parts[::2]
    for index in range(1, len(documented_parts), 2):
        documented = documented_parts[index]
        is_percentage = documented_parts[index + 1].startswith("%")
        tolerance = compute_tolerance(documented, is_percentage, is_reproducible)
        expected = pytest.approx(float(documented), abs=tolerance)
        assert float(measured_parts[index]) == expected, measured_table
