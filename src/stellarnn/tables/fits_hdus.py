"""Opening of a FITS file with Astropy, with the checks for damage that Astropy omits."""

import io
import math
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import numpy as np
from astropy.io import fits

from .._utils.validation import Array
from .errors import describe_damage, translate_parser_errors

type ImageHDU = fits.PrimaryHDU | fits.ImageHDU | fits.CompImageHDU
type TableHDU = fits.BinTableHDU | fits.TableHDU

# Every header and every data section is padded to a multiple of this size.
_BLOCK_BYTES = 2880
# The cards with which Astropy decodes the pixels of an image.
_SCALING_KEYWORDS = ("BSCALE", "BZERO", "BLANK")
# The values of BZERO that denote unsigned integers.
_UNSIGNED_OFFSETS = (2**15, 2**31)


def count_padding_bytes(size: int) -> int:
    """Return the number of bytes that pad a header or data section of `size` bytes."""
    return -size % _BLOCK_BYTES


def map_bytes(stream: IO[bytes]) -> Array:
    """Return the content of `stream` as a read-only array of bytes, without copying it."""
    if isinstance(stream, io.BytesIO):
        return np.frombuffer(stream.getvalue(), np.uint8)
    return np.memmap(stream, mode="r")


def open_hdus(source: Path | io.BytesIO) -> fits.HDUList:
    """Return the HDUs of `source`. Their data are read, or memory-mapped, on first access."""
    hdus = _open_unmodified_hdus(source)
    with ExitStack() as cleanup:
        cleanup.enter_context(hdus)
        quoted_hdus = [hdu for hdu in hdus if _is_image(hdu) and has_quoted_scaling(hdu.header)]
        if not quoted_hdus:
            cleanup.pop_all()
            return hdus
        # Astropy reads the scaling cards while it opens a file, so they are replaced in a copy.
        content = io.BytesIO(source.read_bytes() if isinstance(source, Path) else source.getvalue())
        for hdu in quoted_hdus:
            _unquote_scaling(content, hdu)
    content.seek(0)
    return _open_unmodified_hdus(content)


def has_quoted_scaling(header: fits.Header) -> bool:
    """Return whether `header` has text in BSCALE, BZERO or BLANK, which Astropy cannot apply."""
    return any(isinstance(header.get(keyword), str) for keyword in _SCALING_KEYWORDS)


def _is_image(hdu: object) -> bool:
    return isinstance(hdu, fits.PrimaryHDU | fits.ImageHDU)


def _unquote_scaling(content: io.BytesIO, hdu: ImageHDU) -> None:
    """Overwrite the quoted scaling cards of `hdu` with numeric ones in its file's `content`."""
    location = hdu.fileinfo()
    for offset in range(location["hdrLoc"], location["datLoc"], fits.Card.length):
        content.seek(offset)
        keyword = content.read(fits.Card.length).partition(b"=")[0].decode("latin-1").strip()
        if keyword in _SCALING_KEYWORDS and isinstance(hdu.header.get(keyword), str):
            card = fits.Card(keyword, _parse_scaling_card(hdu.header, keyword))
            content.seek(offset)
            content.write(card.image.encode())


def _parse_scaling_card(header: fits.Header, keyword: str) -> float:
    """Return the number that applies for the quoted card `keyword` of `header`."""
    value = math.nan
    with suppress(ValueError):
        value = float(header[keyword])
    if not math.isfinite(value):
        raise ValueError(f"the header card {keyword} must be a number, not {header[keyword]!r}")
    # In an image of floats, such an offset was copied from the header of the raw frame.
    if keyword == "BZERO" and value in _UNSIGNED_OFFSETS and header["BITPIX"] < 0:
        return 0
    return int(value) if value in _UNSIGNED_OFFSETS or keyword == "BLANK" else value


def _open_unmodified_hdus(source: Path | io.BytesIO) -> fits.HDUList:
    with ExitStack() as on_failure, translate_parser_errors():
        hdus = on_failure.enter_context(fits.open(source, character_as_bytes=True))
        # Iteration loads one header at a time. After a negative size, Astropy would seek
        # backwards and load the same HDU forever.
        if any(hdu.size < 0 for hdu in hdus):
            raise ValueError(describe_damage("a header declares a negative data size"))
        on_failure.pop_all()
    return hdus


def check_hdus(hdus: fits.HDUList, stream: IO[bytes]) -> None:
    """Raise an error if `hdus`, whose file is `stream`, are truncated or have invalid headers.

    Astropy is lazy, so damage would otherwise surface as an arbitrary exception in whichever
    reader first accesses the attribute concerned.
    """
    with translate_parser_errors():
        location = hdus[-1].fileinfo()
        # The size of a compressed image is that of its decompressed data.
        data_size = min(hdus[-1].size, location["datSpan"])
    check_file_end(stream, location["datLoc"] + data_size)

    for hdu in hdus:
        with translate_parser_errors():
            if hdu.is_image and hdu.shape and all(hdu.shape):
                # Decoding one pixel uses every keyword that decoding all of them will use.
                first_pixel = (0,) * len(hdu.shape)
                hdu.section[first_pixel]


def check_file_end(stream: IO[bytes], data_end: int) -> None:
    """Raise `EOFError` if `stream` is truncated. Its last readable HDU ends at byte `data_end`.

    Astropy only warns of incomplete data, and ignores a last extension with an incomplete header.
    Other trailing bytes are harmless.
    """
    if data_end > stream.seek(0, os.SEEK_END):
        raise EOFError("the data are shorter than the last header declares")
    stream.seek(data_end + count_padding_bytes(data_end))
    trailing_bytes = stream.read(len(b"XTENSION"))
    if trailing_bytes and b"XTENSION".startswith(trailing_bytes):
        raise EOFError("the header of the last extension is incomplete")
