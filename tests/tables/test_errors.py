import pytest
from file_helpers import CALSPEC_ANGSTROM, CALSPEC_FLUX
from support import write_calspec

import stellarnn as snn
from stellarnn.io.spectrum_file import SpectrumFile
from stellarnn.tables.errors import translate_parser_errors

BUG_TYPES = [NameError, AttributeError, TypeError, KeyError]


@pytest.mark.parametrize("error_type", BUG_TYPES)
def test_read_bug_in_loader_propagates(tmp_path, monkeypatch, error_type):
    def raise_error(*args, **kwargs):
        raise error_type("bug")

    monkeypatch.setattr(SpectrumFile, "resolve_unit", raise_error)
    path = write_calspec(tmp_path / "a.fits", CALSPEC_ANGSTROM, CALSPEC_FLUX)
    with pytest.raises(error_type, match="bug"):
        snn.read(path)


@pytest.mark.parametrize("error_type", BUG_TYPES)
def test_translate_parser_errors_reports_damage(error_type):
    with pytest.raises(ValueError, match=r"damaged.*NAXIS1") as raised, translate_parser_errors():
        raise error_type("NAXIS1")
    assert isinstance(raised.value.__cause__, error_type)
