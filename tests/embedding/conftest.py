import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """Build and import the example Cython module that calls the C API."""
    source_directory = Path(__file__).parents[2] / "examples/cython_host"
    build_directory = shutil.copytree(source_directory, tmp_path_factory.mktemp("build") / "host")
    subprocess.run(
        [sys.executable, "setup.py", "build_ext", "--inplace"],
        cwd=build_directory,
        env=os.environ | {"CFLAGS": "-O0"},  # for a fast build
        check=True,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(build_directory)
        return importlib.import_module("host")
