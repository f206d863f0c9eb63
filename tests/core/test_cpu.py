"""Test the selection of an instruction set, and what importing the kernels loads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import run_python

from stellarnn import _core

OTHER_INSTRUCTION_SETS = [isa for isa in _core.list_instruction_sets() if isa != _core.isa]


def find_kernel_test_files():
    """Return the other test modules that use the marker, so that pytest collects only those."""
    this_file = Path(__file__)
    test_files = sorted(this_file.parents[1].rglob("test_*.py"))
    return [path for path in test_files if path != this_file and "mark.kernel" in path.read_text()]


@pytest.mark.parametrize("isa", OTHER_INSTRUCTION_SETS)
def test_kernel_tests_pass_on_other_instruction_set(isa):
    environment = os.environ | {"STELLARNN_ISA": isa}
    code = "from stellarnn._core.net import mlp; print(mlp.__file__)"
    assert isa in Path(run_python(code, env=environment)).parts

    command = [sys.executable, "-m", "pytest", "-q", "-m", "kernel", *find_kernel_test_files()]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_import_unknown_instruction_set_raises():
    with pytest.raises(AssertionError, match=r"STELLARNN_ISA.*baseline"):
        run_python("import stellarnn._core", env=os.environ | {"STELLARNN_ISA": "mmx"})


def test_networks_and_noise_import_no_heavy_library():
    code = """
import sys
import stellarnn as snn

snn.Network([2, 2]).predict([[1, 2]])
snn.add_noise([1])
snn.nn.Committee
print([name for name in ("astropy", "scipy", "typer", "matplotlib") if name in sys.modules])
"""
    assert run_python(code) == "[]"
