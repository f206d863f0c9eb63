"""Tests of `read(join=True)` on arms in files that name no object."""

import pytest
from file_helpers import NM, write_text
from format_helpers import make_arm

import stellarnn as snn


def test_read_join_groups_files_by_name_prefix(tmp_path):
    for target in ("deneb", "vega"):
        for arm, wavelengths in {"blue": NM[:15], "red": NM[15:]}.items():
            write_text(tmp_path, "".join(f"{nm} 1\n" for nm in wavelengths), f"{target}_{arm}.txt")
    spectra = snn.read(tmp_path, wavelength_unit="nm", flux_unit="Jy", join=True)
    assert list(spectra.meta["name"]) == ["deneb", "vega"]
    assert spectra.flux.shape == (2, len(NM))


def test_join_groups_files_by_target_and_rejects_ambiguous_arm(tmp_path):
    def write_arm(file_stem, samples):
        make_arm(samples, name=None).writeto(tmp_path / f"{file_stem}.fits")

    for star in ("vega", "deneb"):
        write_arm(f"{star}_blue", slice(55))
        write_arm(f"{star}_red", slice(50, None))
    assert list(snn.read(tmp_path, join=True).meta["name"]) == ["deneb", "vega"]

    write_arm("vega_other", slice(55))
    with pytest.raises(ValueError, match="unclear which"):
        snn.read(tmp_path, join=True)
