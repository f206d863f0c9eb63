"""Read and write detector frames as FITS files."""

from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.table import Table

from ..._utils.output_files import PathLike, atomic_write
from ..._utils.validation import Array
from ...io.column_roles import parse_extension_name
from ...tables.file_types import get_file_type
from ...tables.table_file import TableFile
from ..instrument.design import Instrument

type _ImageHDU = fits.PrimaryHDU | fits.ImageHDU

# The accepted values of BUNIT, in lower case. Images without a unit are assumed to be in electrons.
_ELECTRON_UNITS = ("", "e", "e-", "electron", "electrons")
_NAMES_EXTENSION = "STARS"


def check_frames_path(path: PathLike) -> None:
    """Raise ValueError unless `path` has a FITS suffix."""
    if get_file_type(Path(path)) != "fits":
        raise ValueError(f"{path}: frames are written as FITS, so the name must end in .fits")


def write_frames(
    images: Array, frames: int, names: list[str], path: PathLike, overwrite: bool = False
) -> None:
    """Write `images` as a FITS cube, followed by a table of the stars' `names`.

    `images` has shape (n_stars, columns, rows), and each is the sum of `frames` frames.
    """
    check_frames_path(path)
    header = fits.Header([("BUNIT", "electron"), ("NFRAMES", frames, "frames in each sum")])
    name_table = Table({"name": np.strings.encode(names, "utf-8")})
    hdus = [fits.PrimaryHDU(images, header), fits.BinTableHDU(name_table, name=_NAMES_EXTENSION)]
    with atomic_write(path, overwrite) as temporary_path:
        fits.HDUList(hdus).writeto(temporary_path, checksum=True)


def read_frames(path: PathLike, instrument: Instrument) -> tuple[Array, int | None, Table]:
    """Read every science image that has the size of the detector, with either axis first.

    Returns
    -------
    images : ndarray, shape (n_stars, columns, rows)
        Electrons. Pixels that are set in a MASK extension are NaN.
    frames : int or None
        The value of NFRAMES, if the file has it.
    meta : Table
        The column "file", and "name" if the file lists the stars.
    """
    frame_shape = (instrument.columns, instrument.rows)
    with TableFile(path).open() as file:
        image_hdus = [hdu for hdu in file.hdus if hdu.is_image and len(hdu.shape) in (2, 3)]
        science_hdus = [hdu for hdu in image_hdus if _is_science_frame(hdu, file.hdus, frame_shape)]
        if not science_hdus:
            shapes = ", ".join(str(hdu.shape) for hdu in image_hdus) or "no image"
            raise ValueError(f"frames must have the shape {frame_shape}, but the file has {shapes}")

        cubes = [_read_cube(hdu, image_hdus, frame_shape) for hdu in science_hdus]
        frames = _read_frame_count(science_hdus, file.hdus[0].header)

        star_count = sum(len(cube) for cube in cubes)
        meta = Table({"file": np.full(star_count, str(path))})
        if _NAMES_EXTENSION in file.hdus and len(file.hdus[_NAMES_EXTENSION].data) == star_count:
            names = file.read_table_hdu(file.hdus[_NAMES_EXTENSION])["name"]
            meta.add_column(names, index=0, name="name")
    return np.concatenate(cubes), frames, meta


def _is_science_frame(hdu: _ImageHDU, hdus: fits.HDUList, frame_shape: tuple[int, int]) -> bool:
    """Return whether `hdu` has counts (not errors or a mask) in `frame_shape` or its transpose."""
    if "SCI" in hdus and hdu.name != "SCI":
        return False
    role, _ = parse_extension_name(hdu.name)
    return role == "flux" and hdu.shape[-2:] in (frame_shape, frame_shape[::-1])


def _read_cube(hdu: _ImageHDU, image_hdus: list[_ImageHDU], frame_shape: tuple[int, int]) -> Array:
    """Return the data of `hdu` as (n_images, columns, rows), masked by its MASK in `image_hdus`."""
    unit = str(hdu.header.get("BUNIT", "")).strip()
    if unit.lower() not in _ELECTRON_UNITS:
        raise ValueError(f"frames must be in electrons, but BUNIT is {unit!r}")
    data = hdu.data
    for other in image_hdus:
        if other.name == "MASK" and other.ver == hdu.ver and other.shape == hdu.shape:
            data = np.where(other.data, np.nan, data)
    if hdu.shape[-2:] != frame_shape:
        data = data.mT
    return data.reshape(-1, *frame_shape)


def _read_frame_count(science_hdus: list[_ImageHDU], primary_header: fits.Header) -> int | None:
    """Return the NFRAMES that all `science_hdus` have or inherit from `primary_header`, or None."""
    default = primary_header.get("NFRAMES")
    frame_counts = {hdu.header.get("NFRAMES", default) for hdu in science_hdus}
    if len(frame_counts) > 1:
        values = ", ".join(sorted(str(frame_count) for frame_count in frame_counts))
        raise ValueError(f"the images differ in NFRAMES ({values}); all must have the same value")
    return frame_counts.pop()
