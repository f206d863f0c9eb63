import zipfile

import astropy.units as u
import pytest
from file_helpers import CALSPEC_ANGSTROM as ANGSTROM
from file_helpers import CALSPEC_FLUX as FLUX
from file_helpers import NM
from numpy.testing import assert_allclose
from support import FLAM, write_calspec

import stellarnn as snn
from stellarnn.io.discovery import InputFile
from stellarnn.io.options import ReadOptions
from stellarnn.io.reader import read_file
from stellarnn.tables import chunks


@pytest.mark.parametrize("name", ["a.fits", "a.fits.gz", "A.FIT"])
def test_read_calspec_file(tmp_path, name):
    path = write_calspec(tmp_path / name, ANGSTROM, FLUX, "HD 1")
    star = snn.read(str(path))
    assert star.wavelength.unit == u.AA
    assert star.flux.unit == FLAM
    assert_allclose(star.flux.value[0], FLUX, rtol=1e-6)
    assert_allclose(star.error.value[0], FLUX / 100, rtol=1e-6)
    assert not star.mask.any()
    assert tuple(star.meta["name", "file"][0]) == ("HD 1", str(path))


def test_read_directory_converts_to_first_units(tmp_path):
    write_calspec(tmp_path / "b.fits", ANGSTROM / 10, FLUX * 10, "B", ("nm", "erg/s/cm2/nm"))
    write_calspec(tmp_path / "a.fits", ANGSTROM, FLUX, "A")
    (tmp_path / "README").write_text("two stars")
    stars = snn.read(tmp_path)
    assert list(stars.meta["name"]) == ["A", "B"]
    assert_allclose(stars.flux.value, [FLUX, FLUX], rtol=1e-6)


def test_read_different_grids_of_equal_length_require_wavelength(tmp_path):
    write_calspec(tmp_path / "a.fits", ANGSTROM, FLUX)
    write_calspec(tmp_path / "b.fits", ANGSTROM + 500, FLUX + 500e-17)
    with pytest.raises(ValueError, match=r"b.fits have different wavelengths; give `wavelength`"):
        snn.read(tmp_path)
    flux = snn.read(tmp_path, wavelength=[400, 500, 600] * u.nm).flux.value
    assert_allclose(flux, [[4e-14, 5e-14, 6e-14]] * 2, rtol=1e-6)
    with pytest.raises(ValueError, match=r"b.fits: cannot resample"):
        snn.read(tmp_path, wavelength=[210, 500] * u.nm)


def test_read_missing_file_raises(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"none\.fits"):
        snn.read(tmp_path / "none.fits")


def test_read_file_without_errors_keeps_errors_of_other_files(tmp_path, xp_spectra):
    with_errors = snn.Spectra(xp_spectra.wavelength, xp_spectra.flux[:1], 20 * xp_spectra.error[:1])
    without_errors = snn.Spectra(xp_spectra.wavelength, xp_spectra.flux[:1])
    with_errors.write(tmp_path / "a.fits")
    without_errors.write(tmp_path / "b.fits")
    model = snn.load("gaia-xp")
    expected = [
        model.predict(spectra)["teff_error"].value[0] for spectra in (with_errors, without_errors)
    ]
    assert_allclose(model.predict(snn.read(tmp_path))["teff_error"].value, expected, rtol=1e-4)


def test_iter_read_real_calspec_standards_complete(data_directory):
    stars = list(snn.iter_read(data_directory / "calspec"))
    assert len(stars) == len(list(data_directory.glob("calspec/*.fits.gz")))
    for star in stars:
        assert not star.mask.any()
        assert not len(star.grid.find_gaps(star.grid.centre[0], 1100))


def test_read_file_non_contiguous_zip_member_retried_with_errors_once(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 14)
    rows = [f"S{star},{nm},1" for star in range(20) for nm in NM]
    rows.append(rows.pop(len(NM) - 1))  # the last sample of S0
    rows.insert(40, ",555,1")
    header = "name,wavelength (nm),flux (Jy)"
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("small.csv", "\n".join([header, *(f"T,{nm},1" for nm in NM)]))
        archive.writestr("large.csv", "\n".join([header, *rows]))
    row_errors = []
    parts = read_file(InputFile(str(tmp_path / "all.zip")), ReadOptions(), pytest.fail, row_errors)
    assert sum(map(len, parts)) == 21
    assert len(row_errors) == 1
