import pytest

from stellarnn._utils import optional_dependencies


def test_require_extra_missing_module_suggests_pip_command(monkeypatch):
    monkeypatch.setattr(optional_dependencies, "find_spec", lambda module: None)
    with pytest.raises(ModuleNotFoundError, match="parquet extra: pip install pyarrow"):
        optional_dependencies.require_extra("parquet")
