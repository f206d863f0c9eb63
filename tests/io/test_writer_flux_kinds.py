"""Counts and normalised flux keep their units in every output format."""

import astropy.units as u
import pytest
from model_helpers import FLUX_KINDS, relabel_flux
from support import make_toy_spectra

import stellarnn as snn


@pytest.mark.parametrize("unit", FLUX_KINDS, ids=FLUX_KINDS.values())
@pytest.mark.parametrize("suffix", ["fits", "ecsv", "csv", "tsv", "parquet", "vot", "tbl"])
def test_write_uncalibrated_flux_round_trips(tmp_path, unit, suffix):
    path = tmp_path / f"spectra.{suffix}"
    written = relabel_flux(make_toy_spectra(3), unit)
    written.write(path)
    restored = snn.read(path)
    assert u.allclose(restored.flux, written.flux)
    assert u.allclose(restored.error, written.error)
