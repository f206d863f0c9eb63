"""Cache the trained optical models, in memory and in the user's cache directory."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from .._utils.progress import Progress
from .._utils.version import __version__
from ..model.model import Model
from ..model.serialization.model_file import load_model
from ..synthetic.empirical import WEIGHTS_PATH
from .spectrograph_config import SpectrographConfig

_LOGGER = logging.getLogger("stellarnn")
# The packages whose code determines the weights of an optical model.
_TRAINING_PACKAGES = ("model", "nn", "optical", "spectra", "synthetic", "training")
_DIGEST_LENGTH = 16
_MAX_MODELS_IN_MEMORY = 16
_models_by_path: dict[Path, Model] = {}


def get_cache_directory() -> Path:
    """Return the directory of the cached models, under $STELLARNN_CACHE if that is set."""
    return Path(os.environ.get("STELLARNN_CACHE") or user_cache_path("stellarnn")) / "optical"


def get_or_train_model(config: SpectrographConfig, progress: Progress) -> Model:
    """Return the model for `config`, from the cache if possible. Training calls `progress`.

    If several processes need the same model, one trains it and the others wait. If the cache
    directory is not writable, each process trains the model separately.
    """
    name = f"optical-{config.start:g}-{config.stop:g}-{config.fwhm:g}"
    cache_key = f"{_hash_sources()} {config}"
    digest = hashlib.sha256(cache_key.encode()).hexdigest()[:_DIGEST_LENGTH]
    path = get_cache_directory() / f"{name}-{digest}.fits"
    model = _models_by_path.get(path)
    if model is not None:
        return model

    with _lock_if_writable(path):
        try:
            model = load_model(path)
        except OSError, ValueError:  # the file is missing or corrupted
            model = _train_and_save(config, path, progress)
    model = model.copy_with_name(name)  # without the digest
    if len(_models_by_path) >= _MAX_MODELS_IN_MEMORY:
        _models_by_path.clear()
    _models_by_path[path] = model
    return model


def list_source_files() -> list[Path]:
    """Return the files of code and weights that a cached model depends on."""
    root = Path(__file__).parents[1]
    modules = [path for package in _TRAINING_PACKAGES for path in (root / package).rglob("*.py")]
    return [*sorted(modules), WEIGHTS_PATH]


@cache
def _hash_sources() -> str:
    """Return a key that changes with the version, and with the source files within a version."""
    content = b"".join(path.read_bytes() for path in list_source_files())
    return __version__ + hashlib.sha256(content).hexdigest()


@contextmanager
def _lock_if_writable(path: Path) -> Iterator[None]:
    """Hold an inter-process lock on `path`, or no lock if the lock file cannot be created."""
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        yield


def _train_and_save(config: SpectrographConfig, path: Path, progress: Progress) -> Model:
    """Train the model for `config`. A failure to save it at `path` is only a warning."""
    from .recipe import train_model  # a cache hit does not need this slow import

    model = train_model(config, progress)
    try:
        model.save(path, overwrite=True)
    except (OSError, ValueError) as error:
        _LOGGER.warning("stellarnn will have to train this model again: %s", error)
    return model
