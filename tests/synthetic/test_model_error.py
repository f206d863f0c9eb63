import numpy as np
from numpy.testing import assert_array_equal

import stellarnn as snn
from stellarnn.synthetic.model_error import SHARED_SHAPE_COUNT, ErrorShapes, ModelError

# log10 Teff, log g, [M/H] and E(B-V)
UNREDDENED_SUN = (np.log10(5772), 4.44, 0, 0)
REDDENED_GIANT = (np.log10(4200), 1.5, 0, 0.5)


def test_error_shapes_draw_selects_shapes_by_labels():
    errors = ErrorShapes(np.linspace(300, 1000, 50))
    stars = np.array([UNREDDENED_SUN, REDDENED_GIANT])
    indices, weights = errors.draw(stars, np.random.default_rng(0))

    assert indices.shape == weights.shape == (2, SHARED_SHAPE_COUNT + 2)
    assert indices.max() < len(errors.shapes)
    sun_indices, giant_indices = indices
    assert_array_equal(sun_indices[:SHARED_SHAPE_COUNT], giant_indices[:SHARED_SHAPE_COUNT])
    assert sun_indices[SHARED_SHAPE_COUNT] != giant_indices[SHARED_SHAPE_COUNT]
    sun_rv_weight, giant_rv_weight = weights[:, 0]
    assert sun_rv_weight == 0
    assert giant_rv_weight != 0


def test_model_error_perturbs_flux_by_few_percent(library):
    atmospheres = snn.Atmospheres(library)
    stars = np.tile(UNREDDENED_SUN, (50, 1))
    cells = atmospheres.find_cells(stars[:, :3])
    spectra = ModelError(atmospheres).simulate_spectra(stars, cells, np.random.default_rng(0))

    log_ratio = np.log(spectra.flux.value / atmospheres.interpolate(5772, 4.44, 0).flux.value)
    assert 0.002 < np.median(abs(log_ratio)) < 0.05
