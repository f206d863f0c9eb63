"""Tests of the interpolation in a grid of model atmospheres."""

import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_allclose

import stellarnn as snn


@pytest.fixture(scope="module")
def atmospheres(library):
    return snn.Atmospheres(library)


def make_log_linear_library(labels, sample_count=21):
    """Return spectra whose log flux is linear in `labels`, so that interpolation is exact."""
    teff, logg, mh = np.array(labels, float).T
    slopes = np.random.default_rng(0).normal(size=(3, sample_count))
    flux = np.exp(np.column_stack([np.log10(teff), logg, mh]) @ slopes)
    wavelength = np.linspace(400, 700, sample_count) * u.nm
    return snn.Spectra(wavelength, flux * u.Jy, meta={"teff": teff, "logg": logg, "mh": mh})


def test_interpolate_on_nodes_returns_models(atmospheres, library):
    models = library[::97]
    actual = atmospheres.interpolate(models.meta["teff"], models.meta["logg"], models.meta["mh"])
    assert_allclose(actual.flux.value, models.flux.value, rtol=1e-5, atol=1e-30)


def test_interpolate_irregular_grid_exact():
    loggs_by_teff = {4000: (0, 2, 5), 4300: (0, 1), 5000: (0.5, 3, 4.5)}  # 4300 K has only giants
    nodes = [
        (teff, logg, mh)
        for teff, loggs in loggs_by_teff.items()
        for logg in loggs
        for mh in (-1, logg / 10, 1)
    ]
    stars = [(4100, 4.2, 0.7), (4400, 0.7, -0.9), (4300, 3.3, 0), (5000, 3, 1)]
    actual = snn.Atmospheres(make_log_linear_library(nodes)).interpolate(*np.transpose(stars))
    assert_allclose(actual.flux, make_log_linear_library(stars).flux, rtol=1e-5)


@pytest.mark.parametrize("star", [(60000, 5, 0), (2000, 4, 0), (30000, 1, 0), (5000, 4, 1.2)])
def test_interpolate_outside_grid_raises(atmospheres, star):
    with pytest.raises(ValueError, match=r"no models around .* the nearest is at"):
        atmospheres.interpolate(*star)


def test_draw_stars_follows_library_between_nodes(atmospheres):
    stars = atmospheres.draw_stars(20_000, np.random.default_rng(0))
    _, _, mh = stars.T
    assert len(np.unique(mh)) == len(stars)
    assert (atmospheres.find_cells(stars).density > 0).all()
    assert_allclose(np.median(stars, axis=0), np.median(atmospheres.labels, axis=0), atol=0.3)


def test_atmospheres_without_labels_raises(library):
    with pytest.raises(ValueError, match="lacks teff, logg, mh"):
        snn.Atmospheres(snn.Spectra(library.wavelength, library.flux[:3]))
