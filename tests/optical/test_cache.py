from pathlib import Path

import pytest

import stellarnn as snn
from stellarnn._utils.progress import ignore_progress
from stellarnn.model.serialization.model_file import load_model
from stellarnn.optical import cache, recipe


@pytest.fixture
def trained_configs(monkeypatch, tmp_path):
    """Use an empty cache and a stub for training. Return the list of the stub's arguments."""
    configs = []

    def train_stub(config, progress):
        configs.append(config)
        return load_model("iras")

    monkeypatch.setattr(recipe, "train_model", train_stub)
    monkeypatch.setattr(cache, "_models_by_path", {})
    monkeypatch.setenv("STELLARNN_CACHE", str(tmp_path))
    return configs


def test_list_source_files_covers_training_code_and_weights():
    paths = cache.list_source_files()
    root = Path(snn.__file__).parent
    packages = {path.relative_to(root).parts[0] for path in paths}
    assert packages == {"model", "nn", "optical", "spectra", "synthetic", "training"}
    assert root / "synthetic/data/empirical.npz" in paths


def test_get_or_train_model_trains_once(trained_configs, config):
    model = cache.get_or_train_model(config, ignore_progress)
    assert model.name == "optical-400-700-1.144"
    assert cache.get_or_train_model(config, ignore_progress) is model
    cache._models_by_path.clear()
    assert cache.get_or_train_model(config, ignore_progress).checksum == model.checksum
    assert trained_configs == [config]


def test_get_or_train_model_corrupted_file_retrains(trained_configs, config):
    cache.get_or_train_model(config, ignore_progress)
    cache._models_by_path.clear()
    [path] = cache.get_cache_directory().glob("*.fits")
    path.write_bytes(b"corrupted")
    cache.get_or_train_model(config, ignore_progress)
    assert len(trained_configs) == 2


def test_get_or_train_model_unwritable_directory_warns(trained_configs, config, caplog):
    cache.get_cache_directory().write_text("a file in place of the directory")
    cache.get_or_train_model(config, ignore_progress)
    assert "train this model again" in caplog.text
