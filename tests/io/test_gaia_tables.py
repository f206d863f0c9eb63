"""Tests of `Spectra.from_gaia` with the results of astroquery's `Gaia.load_data`."""

import pytest
from astropy.io import votable
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

import stellarnn as snn


@pytest.fixture(scope="module")
def coefficients():
    return snn.gaia_coefficient_examples()[:2]


@pytest.fixture(scope="module")
def expected(coefficients):
    return snn.Spectra.from_gaia(coefficients)


def make_sample_table(star):
    return Table({"wavelength": star.wavelength, "flux": star.flux[0], "flux_error": star.error[0]})


def assert_same_stars(actual, expected):
    assert_array_equal(actual.meta["source_id"], expected.meta["source_id"])
    assert_allclose(actual.flux, expected.flux, rtol=1e-5)
    assert_allclose(actual.error, expected.error, rtol=1e-5)


@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
@pytest.mark.parametrize(
    "name",
    [
        *(f"continuous/XP_CONTINUOUS_RAW.{suffix}" for suffix in ("xml", "csv", "ecsv", "fits")),
        *(
            f"XP_SAMPLED_RAW_{end}"
            for end in ("votable_dr3int6.xml", "dr3int6.csv", "dr3int6.fits")
        ),
    ],
)
def test_from_gaia_raw_download_matches_file(data_directory, name):
    path = data_directory / "gaia" / name
    is_votable = path.suffix == ".xml"
    tables = list(votable.parse(path).iter_tables()) if is_votable else [Table.read(path)]
    assert_same_stars(snn.Spectra.from_gaia({path.name: tables}), snn.read(path))


def test_from_gaia_all_products_gives_each_star_once(coefficients, expected):
    files = {}
    for row, source_id in enumerate(coefficients["source_id"]):
        files[f"XP_SAMPLED-Gaia DR3 {source_id}.fits"] = [make_sample_table(expected[row])]
        files[f"XP_CONTINUOUS-Gaia DR3 {source_id}.fits"] = [coefficients[row : row + 1]]
        files[f"EPOCH_PHOTOMETRY-Gaia DR3 {source_id}.fits"] = [Table({"flux": [1.0]})]
    assert_same_stars(snn.Spectra.from_gaia(files), expected)


def test_from_gaia_individual_samples_take_source_id_from_file_name(expected):
    files = {
        f"XP_SAMPLED-Gaia DR3 {source_id}.xml": [make_sample_table(expected[row])]
        for row, source_id in enumerate(expected.meta["source_id"])
    }
    assert_same_stars(snn.Spectra.from_gaia(files), expected)


def test_from_gaia_combined_samples_take_source_id_from_param(expected):
    elements = []
    for row, source_id in enumerate(expected.meta["source_id"]):
        document = votable.from_table(make_sample_table(expected[row]))
        element = document.get_first_table()
        param = votable.tree.Param(document, name="source_id", datatype="long", value=source_id)
        element.params.append(param)
        elements.append(element)
    assert_same_stars(snn.Spectra.from_gaia({"XP_SAMPLED_COMBINED.xml": elements}), expected)
    assert_same_stars(snn.Spectra.from_gaia(elements), expected)
    assert_same_stars(snn.Spectra.from_gaia(elements[0]), expected[0])


@pytest.mark.parametrize("files", [{}, {"RVS_RAW.xml": [Table({"flux": [1.0]})]}])
def test_from_gaia_without_xp_product_raises(files):
    with pytest.raises(ValueError, match=r"none of the \d files holds XP spectra"):
        snn.Spectra.from_gaia(files)
