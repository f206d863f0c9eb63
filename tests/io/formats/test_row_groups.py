"""Tests of grouping the rows of a long table into spectra."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from file_helpers import NM, write_text
from format_helpers import RAMP_ANGSTROM, RAMP_FLUX
from numpy.testing import assert_allclose, assert_array_equal

import stellarnn as snn

STARS = ["HD1", "HD2", "HD3"]


@pytest.mark.parametrize("key", ["gaia_id", "designation", "hip"])
def test_read_long_table_separates_stars(tmp_path, key):
    columns = {
        key: np.repeat([7, 3], len(RAMP_FLUX)),
        "wave": np.tile(RAMP_ANGSTROM, 2) * u.AA,
        "flux": np.r_[RAMP_FLUX, 2 * RAMP_FLUX] * u.Jy,
    }
    Table(columns).write(tmp_path / "a.ecsv")
    stars = snn.read(tmp_path / "a.ecsv")
    assert_array_equal(stars.flux.value, [RAMP_FLUX, 2 * RAMP_FLUX])
    assert list(stars.meta["name"]) == ["7", "3"]


def test_iter_read_interleaved_rows_batched_by_grid(tmp_path):
    lines = [
        "star,teff,wave_nm,flux/Jy",
        "b,1,1,5",
        "a,2,1,7",
        "b,1,2,6",
        "a,2,2,8",
        "c,3,4,9",
        "c,3,5,9",
    ]
    (tmp_path / "a.csv").write_text("\n".join(lines))
    first, second = snn.iter_read(tmp_path / "a.csv")
    assert first.flux.value.tolist() == [[5, 6], [7, 8]]
    assert list(first.meta.iterrows("name", "teff")) == [("b", 1), ("a", 2)]
    assert list(second.wavelength.value) == [4, 5]


def read_sample_table(directory, leading_names, rows):
    """Return the spectra in `rows`, whose columns are `leading_names`, wavelength and flux."""
    header = f"{leading_names},wavelength (nm),flux (FLAM)"
    lines = [",".join(map(str, row)) for row in rows]
    path = write_text(directory, "\n".join([header, *lines]))
    return snn.read(path, wavelength=NM[5:-5] * u.nm)


@pytest.mark.parametrize(
    ("leading_names", "rows"),
    [
        ("object,file", [(STARS[i], "night.fits", nm, i) for i in range(3) for nm in NM]),
        ("hd", [(STARS[i], nm, i) for i in range(3) for nm in NM[i:]]),
        ("hd", [(STARS[i], nm + i, i) for i in range(3) for nm in NM]),
        ("hd", [(STARS[i], nm, i) for nm in NM for i in range(3)]),
        ("hd", [(STARS[i], nm + i, i) for nm in NM for i in range(3)]),
        ("flag,hd", [(nm % 20, STARS[i], nm, i) for nm in NM for i in range(3)]),
        ("row_id,hd", [(nm + i, STARS[i], nm, i) for nm in NM for i in range(3)]),
    ],
)
def test_read_sample_table_separates_stars(tmp_path, leading_names, rows):
    spectra = read_sample_table(tmp_path, leading_names, rows)
    assert list(spectra.meta["name"]) == STARS
    assert_allclose(spectra.flux.value.mean(axis=1), [0, 1, 2])


def test_read_model_grid_splits_by_every_label(tmp_path):
    rows = [
        (teff, logg, nm, teff + logg) for teff in (4000, 5000) for logg in (1, 2, 3) for nm in NM
    ]
    spectra = read_sample_table(tmp_path, "teff,logg", rows)
    assert_allclose(spectra.flux.value[:, 0], spectra.meta["teff"] + spectra.meta["logg"])
    assert len(set(spectra.meta["name"])) == 6


def test_read_mistyped_identifier_error_names_line(tmp_path):
    rows = [("HD 1", NM[0], 1), *(("HD1", nm, 1) for nm in NM[1:])]
    with pytest.raises(ValueError, match="line 2 is the only sample with its name"):
        read_sample_table(tmp_path, "name", rows)


@pytest.mark.parametrize(("name", "overlap"), [("setting", 3), ("order_id", 3), ("order", 12)])
def test_read_overlapping_orders_as_one_spectrum(tmp_path, name, overlap):
    first_order = [(1, nm, 1) for nm in NM[: 15 + overlap]]
    second_order = [(2, nm, 1) for nm in NM[15 - overlap :]]
    assert len(read_sample_table(tmp_path, name, first_order + second_order)) == 1
