"""Test the arguments of `Instrument.handle`. tests/embedding calls the capsule from C."""

import pytest

from stellarnn import diva


def test_handle_returns_named_capsule(library):
    capsule = diva.Instrument().handle(library.wavelength, "Jy", output="dispi")
    assert "stellarnn.instrument" in repr(capsule)


def test_handle_unknown_output_raises(library):
    with pytest.raises(ValueError, match="'frame', 'dispi'"):
        diva.Instrument().handle(library.wavelength, "Jy", output="image")
