import pytest
from support import run_python

import stellarnn as snn
from stellarnn._loader import list_shipped_names


@pytest.mark.parametrize("name", list_shipped_names())
def test_load_shipped_name_returns_predictor(name):
    predictor = snn.load(name)
    assert isinstance(predictor, snn.Predictor)
    assert isinstance(predictor, snn.Model) == (name != "optical")
    assert predictor.name == name
    assert len(predictor.checksum) == 64


def test_load_unknown_name_lists_shipped_names():
    with pytest.raises(FileNotFoundError, match=r"gaia-xp.*optical"):
        snn.load("gaia")


def test_load_imports_only_requested_workflow():
    code = """
import sys, stellarnn
stellarnn.load("iras")
print(*[name for name in ("diva", "iras", "optical") if f"stellarnn.{name}" in sys.modules])
"""
    assert run_python(code) == "iras"
