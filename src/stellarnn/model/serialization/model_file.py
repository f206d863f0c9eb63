"""Reading and writing model files, and loading the models that ship with the package.

A model file is FITS. The primary header holds the format version and the checksum. The first image
holds the JSON description, and each array that it refers to is another image.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.io import fits

from ..._utils.limits import MAX_MODEL_BYTES
from ..._utils.output_files import PathLike
from ..._utils.validation import Array
from ..._utils.version import __version__
from ...tables.errors import translate_parser_errors
from ...tables.table_file import TableFile
from ...tables.writer import open_table_output
from ..model import Model
from .migrations import migrate_description
from .schema import FORMAT_VERSION, deserialize_model, serialize_model

_SHIPPED_DIRECTORY = Path(__file__).parents[1] / "data"
_FORMAT_KEYWORD = "SNNMODEL"
_CHECKSUM_KEYWORD = "SHA256"
_DESCRIPTION_HDU = "DESCRIPTION"
_FITS_BLOCK_BYTES = 2880
_BYTES_PER_MB = 1 << 20
_MAX_HEADER_BYTES = _BYTES_PER_MB  # allowed for headers and padding, beyond MAX_MODEL_BYTES


class _FileContent(NamedTuple):
    """The content of a FITS file, before any validation. A missing keyword or image is None."""

    format_version: object
    checksum: object
    images: dict[str, Array | None]


def save_model(model: Model, path: PathLike, overwrite: bool) -> None:
    """Write `model` to the FITS file `path`, as `Model.save` documents."""
    images = _build_images(model)
    byte_count = sum(image.nbytes for image in images.values())
    if byte_count > MAX_MODEL_BYTES:
        raise ValueError(
            f"a model file may hold {MAX_MODEL_BYTES // _BYTES_PER_MB} MB, "
            f"but this model needs {byte_count / _BYTES_PER_MB:.0f} MB"
        )
    primary = fits.PrimaryHDU()
    primary.header[_FORMAT_KEYWORD] = (FORMAT_VERSION, "format of this stellarnn model")
    primary.header["CREATOR"] = f"stellarnn {__version__}"
    primary.header[_CHECKSUM_KEYWORD] = compute_checksum(images)
    # Astropy may swap the bytes of an array in place while it writes, so it gets copies.
    image_hdus = [fits.ImageHDU(image.copy(), name=name) for name, image in images.items()]
    with open_table_output(path, overwrite) as temporary_path:
        fits.HDUList([primary, *image_hdus]).writeto(temporary_path)


def load_model(source: PathLike) -> Model:
    """Return the model in the file `source`, or the shipped model with that name.

    Raises FileNotFoundError if there is neither, and ValueError if the file is not a valid model.
    """
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"source must be a path or the name of a shipped model, not {source!r}")
    if source in list_shipped_names():
        return _load_shipped_model(source)
    if not Path(source).expanduser().exists():
        names = ", ".join(list_shipped_names())
        raise FileNotFoundError(f"{source}: no such file, nor one of the shipped models ({names})")
    return _read_model(source)


def is_model(source: str) -> bool:
    """Return whether `source` names a shipped model, or a file with the header of a model."""
    if source in list_shipped_names():
        return True
    with TableFile(source).open() as file, file.open_raw() as raw, file.decompress(raw) as stream:
        return f"{_FORMAT_KEYWORD}=".encode() in stream.read(_FITS_BLOCK_BYTES)


@cache
def list_shipped_names() -> list[str]:
    """Return the names of the model files that ship with the package, sorted."""
    return sorted(path.stem for path in _SHIPPED_DIRECTORY.glob("*.fits"))


def compute_model_checksum(model: Model) -> str:
    """Return the checksum that `save_model` would write for `model`."""
    return compute_checksum(_build_images(model))


def compute_checksum(images: Mapping[str, Array]) -> str:
    """Return the SHA-256 digest of the name, dtype, shape and values of each of `images`.

    Values are hashed in little-endian order, so that the digest is the same on every machine.
    """
    digest = hashlib.sha256()
    for name, image in images.items():
        little_endian = np.ascontiguousarray(image, image.dtype.newbyteorder("<"))
        digest.update(f"{name} {little_endian.dtype.str} {little_endian.shape}".encode())
        digest.update(little_endian.data)
    return digest.hexdigest()


def _build_images(model: Model) -> dict[str, Array]:
    """Return the data of each image HDU of the file of `model`, by name and in order."""
    description, arrays = serialize_model(model)
    description_bytes = json.dumps(description, indent=1).encode()
    return {_DESCRIPTION_HDU: np.frombuffer(description_bytes, np.uint8)} | arrays


@cache
def _load_shipped_model(name: str) -> Model:
    return _read_model(_SHIPPED_DIRECTORY / f"{name}.fits")


def _read_model(path: PathLike) -> Model:
    """Return the validated model in the file `path`, named after that file."""
    content = _read_content(path)
    name = Path(path).name.partition(".fit")[0]  # without .fit, .fits or .fits.gz
    try:
        return _build_model(content, name)
    except (ValueError, RecursionError) as error:  # the latter is from deeply nested JSON
        raise ValueError(f"Invalid model file {path}: {error}") from None


def _read_content(path: PathLike) -> _FileContent:
    """Return the keywords and images of `path`, or raise ValueError if it is not readable FITS."""
    with TableFile(path, max_bytes=MAX_MODEL_BYTES + _MAX_HEADER_BYTES).open() as file:
        primary, *extensions = file.hdus
        with translate_parser_errors():  # Astropy parses cards and data on first access
            format_version = primary.header.get(_FORMAT_KEYWORD)
            checksum = primary.header.get(_CHECKSUM_KEYWORD)
            data_by_name = {
                hdu.name: hdu.data if isinstance(hdu, fits.ImageHDU) else None for hdu in extensions
            }
        images = {
            name: None if data is None else _copy_to_native(data)
            for name, data in data_by_name.items()
        }
    return _FileContent(format_version, checksum, images)


def _copy_to_native(data: Array) -> Array:
    """Return a read-only copy of the big-endian FITS `data`, in native byte order."""
    image = data.astype(data.dtype.newbyteorder("="))
    image.flags.writeable = False
    return image


def _build_model(content: _FileContent, name: str) -> Model:
    """Return the model called `name` that `content` describes, or raise ValueError."""
    format_version = _check_format_version(content.format_version)
    images = _check_images(content.images)
    checksum = compute_checksum(images)
    if checksum != content.checksum:
        raise ValueError(
            "the file is damaged: the content does not match the checksum; fetch or save it again"
        )
    description = json.loads(images[_DESCRIPTION_HDU].tobytes())
    description = migrate_description(description, format_version)
    model = deserialize_model(description, images).copy_with_name(name, checksum)
    model.validate()
    return model


def _check_format_version(format_version: object) -> int:
    """Return the value of the format keyword, or raise ValueError if it is not supported."""
    if not isinstance(format_version, int) or format_version < 1:
        raise ValueError(
            f"the file is not a stellarnn model: {_FORMAT_KEYWORD} must be a positive integer, "
            f"got {format_version!r}"
        )
    if format_version > FORMAT_VERSION:
        raise ValueError(
            f"the file has format {format_version}, which needs a later stellarnn; "
            f"this version reads formats 1 to {FORMAT_VERSION}"
        )
    return format_version


def _check_images(images: Mapping[str, Array | None]) -> dict[str, Array]:
    """Return `images`, or raise ValueError if one is missing, empty or not finite."""
    if _DESCRIPTION_HDU not in images:
        raise ValueError(f"the file is damaged: the HDU {_DESCRIPTION_HDU} is missing")
    checked_images = {}
    for name, image in images.items():
        if image is None or not np.isfinite(image).all():
            raise ValueError(f"the file is damaged: the HDU {name} must be a finite image")
        checked_images[name] = image
    return checked_images
