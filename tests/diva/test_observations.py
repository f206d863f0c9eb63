import numpy as np
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from stellarnn import diva


@pytest.mark.parametrize("file_name", ["a.fits", "a.ecsv"])
@pytest.mark.parametrize("preset", ["diva", "prism"])
@pytest.mark.parametrize("star_count", [0, 1, 3])
def test_write_read_round_trip(tmp_path, library, file_name, preset, star_count):
    path = tmp_path / file_name
    stars = library[:star_count]
    stars.meta["name"] = np.array(["α Lyr", "=1+1", "00042+4248"])[:star_count]
    instrument = diva.Instrument.from_toml(preset)
    expected = diva.observe(stars, frames=7, instrument=instrument, background="estimated")

    expected.write(path)
    actual = diva.Observations.read(path)

    for field in ("dispi", "variance", "uv", "uv_variance", "background_error", "bridged"):
        assert_array_equal(getattr(actual, field), getattr(expected, field))
    assert (actual.frames, actual.extraction, actual.instrument) == (7, "profile", instrument)
    assert actual.meta.as_array().tolist() == stars.meta.as_array().tolist()
    with pytest.raises(FileExistsError, match="overwrite"):
        expected.write(path)


@pytest.mark.parametrize(
    ("header", "message"), [({}, "no observations"), ({"OBSFORM": 2}, "format 2 needs a later")]
)
def test_from_table_unsupported_header_raises(header, message):
    with pytest.raises(ValueError, match=message):
        diva.Observations.from_table(Table({"dispi": [1.0]}, meta=header))


def test_getitem_integer_keeps_star_axis_and_meta(library):
    observations = diva.observe(library[:5])
    assert_array_equal(observations[3].uv, observations.uv[3:4])
    assert observations[3].meta[0] == library.meta[3]


def test_model_arrays_without_bands_zeroes_bands_and_context_flag(library):
    observations = diva.observe(library[:2], extraction="sum")
    values, errors = observations.model_arrays(with_bands=[True, False])
    assert_array_equal(values[:, :51], observations.dispi)
    assert_allclose(errors[:, :51] ** 2, observations.variance, rtol=1e-6)
    assert_array_equal(values[:, 51:53], [observations.uv[0], [0, 0]])
    assert_array_equal(values[:, 53:], [[1, 1, 0], [0, 1, 0]])


@pytest.mark.parametrize("name", ["bridged", "variance", "SETTINGS", "NFRAMES"])
def test_from_table_missing_entry_raises(library, name):
    table = diva.observe(library[:2]).to_table()
    del (table.meta if name.isupper() else table)[name]
    with pytest.raises(ValueError, match=f"lack these keywords or columns: {name}"):
        diva.Observations.from_table(table)
