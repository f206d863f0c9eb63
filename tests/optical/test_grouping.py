import stellarnn as snn
from stellarnn.optical.grouping import group_by_config


def select_samples(spectra, samples):
    return snn.Spectra(spectra.wavelength[samples], spectra.flux[:, samples])


def get_batch_indices(groups_by_config):
    return [[group.batch_index for group in groups] for groups in groups_by_config.values()]


def test_group_by_config_joins_similar_ranges_only(stars, config):
    nm = stars.grid.nm
    batches = [select_samples(stars, nm < 550), stars, select_samples(stars, nm > 410)]
    groups_by_config = group_by_config([*batches, stars], resolution=500, calibration_error=None)
    assert get_batch_indices(groups_by_config) == [[1, 2, 3], [0]]
    assert next(iter(groups_by_config)) == config


def test_group_by_config_separates_pixel_widths(stars):
    coarse_stars = select_samples(stars, slice(None, None, 3))
    groups_by_config = group_by_config([stars, coarse_stars, stars], 500, calibration_error=None)
    assert get_batch_indices(groups_by_config) == [[0, 2], [1]]
