import zipfile

import pytest

from stellarnn.io.chunks import iter_chunks, make_whole_file_chunk
from stellarnn.io.discovery import InputFile
from stellarnn.io.options import ReadOptions
from stellarnn.io.reader import read_chunk


def test_iter_chunks_damaged_zip_member_leaves_others_readable(tmp_path):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("bad.txt", "400 7\n500 7\n")
        archive.writestr("good.txt", "400 1\n500 2\n")
    path.write_bytes(path.read_bytes().replace(b"400 7", b"400 8"))

    whole_file = make_whole_file_chunk(InputFile(str(path)), ReadOptions("nm", "Jy"))
    bad_chunk, good_chunk = iter_chunks(whole_file)
    with pytest.raises(ValueError, match=r"bad\.txt: the file is damaged .*\(Bad CRC"):
        read_chunk(bad_chunk)
    [spectra] = read_chunk(good_chunk)
    assert spectra.flux.value.tolist() == [[1, 2]]
