"""Saving and loading model files."""

import gzip
from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits
from model_helpers import FORMAT_1_REGRESSOR_PATH

import stellarnn as snn
from stellarnn.model.serialization import model_file
from stellarnn.model.serialization.model_file import compute_model_checksum, load_model

FITS_BLOCK_BYTES = 2880
# Each function returns replacement fields that are inconsistent with the model's other fields.
INCONSISTENT_FIELDS = {
    "missing steps": lambda model: {"steps": model.steps[:-2]},
    "reversed steps": lambda model: {"steps": model.steps[::-1]},
    "extra targets": lambda model: {"targets": model.targets * 2},
    "unnamed targets": lambda model: {
        "targets": tuple(replace(target, name=None) for target in model.targets)
    },
    "huge layer": lambda model: {"committee": replace(model.committee, layers=(3, 10**9, 2))},
    "short array": lambda model: {"imputer": replace(model.imputer, gain=model.imputer.gain[1:])},
    "index out of range": lambda model: {
        "input": replace(model.input, used_indices=model.input.used_indices + 1)
    },
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fits"


@pytest.mark.parametrize("name", model_file.list_shipped_names())
def test_save_round_trip_keeps_checksum(path, name):
    model = load_model(name)
    model.save(path)
    assert path.stat().st_size < 3e6
    assert compute_model_checksum(load_model(path)) == compute_model_checksum(model)


def test_load_detects_bit_flips_and_truncation(path):
    original = FORMAT_1_REGRESSOR_PATH.read_bytes()
    expected_checksum = compute_model_checksum(load_model(FORMAT_1_REGRESSOR_PATH))
    rng = np.random.default_rng(0)
    for trial in range(120):
        offset = rng.integers(len(original) - FITS_BLOCK_BYTES)
        if trial % 4 == 0:
            corrupted = original[:offset]
        else:
            corrupted = bytearray(original)
            corrupted[offset] ^= 1 << (trial % 8)
        path.write_bytes(corrupted)
        try:
            model = load_model(path)
        except ValueError as error:
            assert path.name in str(error)
        else:  # only padding or a comment was changed
            assert compute_model_checksum(model) == expected_checksum


@pytest.mark.parametrize("get_fields", INCONSISTENT_FIELDS.values(), ids=INCONSISTENT_FIELDS)
def test_load_inconsistent_parts_raises(path, get_fields):
    model = load_model(FORMAT_1_REGRESSOR_PATH)
    replace(model, **get_fields(model)).save(path)
    with pytest.raises(ValueError, match=r"Invalid model file .*model\.fits"):
        load_model(path)


def test_load_extension_without_image_raises(path):
    load_model(FORMAT_1_REGRESSOR_PATH).save(path)
    with fits.open(path, mode="append") as hdus:
        hdus.append(fits.ImageHDU(name="EMPTY"))
    with pytest.raises(ValueError, match=r"Invalid model file .* HDU EMPTY must be a finite image"):
        load_model(path)


def test_load_unknown_name_lists_shipped_models():
    with pytest.raises(FileNotFoundError, match="gaia-xp"):
        snn.load("gaia")


def test_load_other_fits_file_raises(path):
    fits.writeto(path, np.ones(3))
    with pytest.raises(ValueError, match="not a stellarnn model"):
        load_model(path)


def test_load_later_format_raises(path):
    fits.writeto(path, np.ones(3), fits.Header({"SNNMODEL": 99}))
    with pytest.raises(ValueError, match="has format 99, which needs a later"):
        load_model(path)


@pytest.mark.parametrize("encode", [bytes, gzip.compress], ids=["plain", "gzipped"])
def test_load_oversized_file_raises(path, monkeypatch, encode):
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 1 << 20)
    path.write_bytes(encode(bytes(3 << 20)))
    with pytest.raises(ValueError, match="2 MB"):  # 1 MB is allowed for the headers
        load_model(path)
