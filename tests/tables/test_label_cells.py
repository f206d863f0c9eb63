"""Text in label columns is classified as a missing value, a measurement or a class name."""

import pytest

from stellarnn.tables.label_cells import (
    find_ambiguous_cells,
    find_measurement_cells,
    find_missing_cells,
)

NUMBER_FORMATS = [
    *("{} K", "{}:", "{}?", "{} (a)", "{}*", "{}b", "{}¹", "({})", "[{}]", "(a) {}", "{} Smith+10"),
    *("<{}", ">= {}", "≤{}", "~{}", "≈ {}", "ca. {}", "about {} K", "T={}", "−{}", "{}.5 dex"),
    *("{0}-{0}", "{0} to {0}", "{} ± 50", "{}+/-50", "{}(50)", "{} +50 -30", "${}^{{+5}}_{{-3}}$"),
]
CLASS_SCHEMES = [
    ["K2III:", "G2V", "M4.5", "B9.5Ve", "C4,5", "CA1", "sdB", "DA2"],
    ["A", "N", "Na", "U", "*", "**", "cool?"],
    ["1a", "1b", "2a", "2b", "3a", "3b", "1", "2", "3", "4"],
    ["1.N", "1.NO", "2.SEa", "2.SEb", "3.CE", "4.PN", "4.SE", "5.UE", "6", "7"],
    ["1991bg", "1991T", "2002cx", "2003fg", "normal"],
    ["1 dwarf", "2 giant", "3 supergiant", "4 subdwarf"],
    [f"NGC {number}" for number in range(100, 130)],
    ["NA", "NB", "NC"],
    ["+", "-", "0"],
]


def test_find_missing_cells_all_spellings_returns_them():
    markers = {"", "?", "???", "? ?", "-", "-----", "–", "—", "−", ".", "…", "(?)", "NA", "N/a"}
    markers |= {"n.a.", "NAN", "Null", "None", "<NA>", r"\N", "#N/A", "#VALUE!", "INDEF", "-9999"}
    assert find_missing_cells({*markers, "cool", "hot"}) == markers


@pytest.mark.parametrize("cells", CLASS_SCHEMES, ids=lambda cells: cells[0])
def test_label_cells_real_classes_kept(cells):
    assert not find_missing_cells(cells)
    assert not find_ambiguous_cells(cells)
    assert not find_measurement_cells(cells)


@pytest.mark.parametrize("step", [20, 700])
def test_find_measurement_cells_numbers_with_notes_returns_all(step):
    numbers = range(4000, 7000, step)
    for number_format in NUMBER_FORMATS:
        cells = {number_format.format(number) for number in numbers}
        assert set(find_measurement_cells(cells)) == cells
    assert find_measurement_cells({text.format(n) for text in NUMBER_FORMATS for n in numbers})


def test_find_measurement_cells_short_integers_with_unit_returns_all():
    cells = ["5 Gyr", "6 Gyr", "7 Gyr", "8 Gyr"]
    assert find_measurement_cells(cells) == cells
