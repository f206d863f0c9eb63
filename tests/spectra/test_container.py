"""Tests of the construction, validation and indexing of `Spectra`."""

import pickle

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Column, MaskedColumn
from astropy.utils.masked import Masked
from numpy.testing import assert_allclose, assert_array_equal
from support import ARRAY_LAYOUTS, FLAM

import stellarnn as snn
from stellarnn.spectra.container import concatenate_spectra, crop_spectra

NM = np.arange(400, 720, 10, dtype=np.float32)
FLUX = np.arange(1, 97, dtype=np.float32).reshape(3, 32)
IS_BAD_SAMPLE = FLUX == 40


def make_spectra(**overrides):
    arguments = {"wavelength": NM * u.nm, "flux": FLUX * FLAM} | overrides
    return snn.Spectra(**arguments)


def test_spectra_keeps_sample_order_and_units():
    spectra = snn.Spectra(NM[::-1] * u.THz, FLUX[0] * u.mJy, FLUX[0] * u.Jy)
    assert_array_equal(spectra.wavelength, NM[::-1] * u.THz)
    assert len(spectra) == 1
    assert spectra.flux.shape == (1, 32)
    assert spectra.flux.unit == u.mJy
    assert_allclose(spectra.error.value, 1000 * FLUX[:1])
    assert not spectra.mask.any()


@pytest.mark.parametrize("layout", [name for name in ARRAY_LAYOUTS if "masked" not in name])
def test_spectra_accepts_any_array_layout(layout):
    convert = ARRAY_LAYOUTS[layout]
    flux = convert(FLUX)
    spectra = snn.Spectra(convert(NM) << u.nm, flux << FLAM, flux << FLAM, mask=convert(FLUX * 0))
    assert_allclose(spectra.magnitude("V"), make_spectra().magnitude("V"))
    assert_array_equal(flux, FLUX)


@pytest.mark.parametrize(
    "overrides",
    [
        {"flux": np.where(IS_BAD_SAMPLE, np.nan, FLUX) * FLAM},
        {"flux": np.where(IS_BAD_SAMPLE, -np.inf, FLUX) * FLAM},
        {"flux": Masked(FLUX * FLAM, IS_BAD_SAMPLE)},
        {"flux": np.ma.array(FLUX * FLAM, mask=IS_BAD_SAMPLE)},
        {"flux": MaskedColumn(FLUX, mask=IS_BAD_SAMPLE, unit=FLAM)},
        {"error": np.where(IS_BAD_SAMPLE, np.inf, 1) * FLAM},
        {"mask": IS_BAD_SAMPLE},
    ],
    ids=["nan", "inf", "astropy mask", "numpy mask", "masked column", "infinite error", "mask"],
)
def test_spectra_masks_bad_samples(overrides):
    spectra = make_spectra(wavelength=Column(NM, unit="nm"), **overrides)
    assert_array_equal(spectra.mask, IS_BAD_SAMPLE)


def test_spectra_from_list_keeps_masks_and_units():
    rows = [MaskedColumn([1, 2, 3], mask=[0, 1, 0], unit="Jy"), Column([1e3, 2e3, 3e3], unit="mJy")]
    spectra = snn.Spectra([400, 500, 600] * u.nm, rows, meta={"name": "Vega"})
    assert spectra.mask.tolist() == [[False, True, False], [False, False, False]]
    assert spectra.flux.value[1].tolist() == [1, 2, 3]
    assert list(spectra.meta["name"]) == ["Vega", "Vega"]


@pytest.mark.parametrize("rows", [2, -1, np.int64(2), [2], slice(2, None), [False, False, True]])
def test_getitem_selects_picklable_row(rows):
    spectra = make_spectra(error=FLUX * FLAM, mask=FLUX == 70, meta={"name": ["a", "b", "c"]})
    selected = pickle.loads(pickle.dumps(spectra[rows]))
    assert len(selected) == 1
    assert list(selected.meta["name"]) == ["c"]
    assert selected.mask.sum() == 1
    assert_array_equal(selected.error.value, FLUX[2:])


def test_iteration_yields_single_rows():
    assert [len(row) for row in make_spectra()] == [1, 1, 1]


def test_empty_selection_supports_operations():
    empty = make_spectra(error=FLUX * FLAM, mask=FLUX == 70, meta={"name": ["a", "b", "c"]})[[]]
    assert empty.redden(0.1).resample(NM * u.nm).magnitude("V").shape == (0,)


def test_crop_spectra_keeps_inclusive_range():
    cropped = crop_spectra(make_spectra(), 410, 430)
    assert_array_equal(cropped.flux.value, FLUX[:, 1:4])


def test_concatenate_spectra_fills_missing_errors_with_zero():
    combined = concatenate_spectra([make_spectra(error=1 * FLAM), make_spectra()])
    assert combined.error.value[:, 0].tolist() == [1, 1, 1, 0, 0, 0]
    assert not combined.mask.any()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"wavelength": NM}, r"wavelength has no unit.*u\.nm"),
        ({"flux": FLUX}, "flux has no unit"),
        ({"error": FLUX}, "error has no unit"),
    ],
)
def test_spectra_without_unit_raises(overrides, message):
    with pytest.raises(TypeError, match=message):
        make_spectra(**overrides)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"wavelength": NM * u.kg}, "length, frequency or energy"),
        ({"flux": FLUX * u.K}, "flux must be energy or photons"),
        ({"flux": FLUX * u.ABmag}, "flux must be energy or photons"),
        ({"error": FLUX * u.Jy}, "does not convert"),
        ({"flux": FLUX.T * FLAM}, r"\(n, 32\).*not \(32, 3\)"),
        ({"mask": [True]}, "mask must have the shape"),
        ({"wavelength": (NM - 400) * u.nm}, "positive"),
        ({"wavelength": NM * np.nan * u.nm}, "finite"),
        ({"wavelength": np.ones(32) * u.nm}, "two different values"),
        ({"meta": {"name": ["a"]}}, "one row for each of 3"),
    ],
)
def test_spectra_invalid_argument_raises(overrides, message):
    with pytest.raises(ValueError, match=message):
        make_spectra(**overrides)


def test_getitem_with_two_indices_raises():
    with pytest.raises(TypeError, match="rows must be integers"):
        make_spectra()[0, 1]


@pytest.mark.parametrize(("ebv", "message"), [([1, 2], "one for each of the 3"), (np.nan, "ebv")])
def test_redden_invalid_ebv_raises(ebv, message):
    with pytest.raises(ValueError, match=message):
        make_spectra().redden(ebv)


@pytest.mark.parametrize(
    ("band", "message"), [("Q", "band must be one of"), ("I", "needs 700-920 nm.*cover 400-710 nm")]
)
def test_magnitude_invalid_band_raises(band, message):
    with pytest.raises(ValueError, match=message):
        make_spectra().magnitude(band)
