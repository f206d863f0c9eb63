"""Checks of output paths, and atomic writes that never leave an incomplete file."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

type PathLike = str | os.PathLike[str]

# The prefix of the temporary directory that holds a file while it is written.
PARTIAL_PREFIX = ".partial-"

_OUT_OF_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_output(path: PathLike, overwrite: bool, inputs: Iterable[PathLike] = ()) -> Path:
    """Return `path` with "~" expanded, or raise `OSError` if no file may be written there.

    An existing file is accepted only with `overwrite`, and never if it is one of `inputs`.
    Commands call this before they start, so that a long run does not fail at its end.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a directory; name a file to write")
    if path.exists():
        if any(Path(input_path).exists() and path.samefile(input_path) for input_path in inputs):
            raise FileExistsError(f"{path} is an input, and is never replaced")
        if not path.is_file():
            raise FileExistsError(f"{path} is not a regular file")
        if not overwrite:
            raise FileExistsError(f"{path} exists; --overwrite, or overwrite=True, replaces it")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise type(error)(f"cannot write {path}: {error.strerror} ({path.parent})") from None
    return path


def check_output_directory(
    directory: Path, names: Iterable[str], overwrite: bool, inputs: Iterable[PathLike] = ()
) -> None:
    """Create `directory`, and apply `check_output` to each of the file `names` in it."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise type(error)(f"cannot create the directory {directory}: {error.strerror}") from None
    for name in names:
        check_output(directory / name, overwrite, inputs)


@contextmanager
def atomic_write(path: PathLike, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path, and move the file written there to `path` if the block succeeds.

    The temporary path has the same file name, in a new directory that may hold scratch files.
    A replaced file keeps its permissions, and a symbolic link keeps pointing to the result.
    """
    target = check_output(path, overwrite).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=target.parent) as directory:
            temporary_path = Path(directory) / Path(path).name
            yield temporary_path
            with temporary_path.open("rb") as file:
                os.fsync(file.fileno())
            # Another process may have created the target in the meantime.
            check_output(target, overwrite)
            if target.exists():
                temporary_path.chmod(target.stat().st_mode)
            temporary_path.replace(target)
    except OSError as error:
        if error.errno not in _OUT_OF_SPACE_ERRNOS:
            raise
        raise OSError(f"cannot write {path}: {error.strerror}") from None
