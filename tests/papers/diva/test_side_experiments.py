from types import SimpleNamespace

import pytest
from diva_helpers import make_run_result

from stellarnn.papers.diva.side_experiments import compare_variants


def test_compare_variants_divides_by_protocol_error():
    def get_result(run):
        return make_run_result(0.1 if run.split_by_range else 0.2)

    table = compare_variants(SimpleNamespace(get_result=get_result))

    has_single_range = table["variant"] == "One Teff range, not seven"
    assert table["all"][has_single_range].tolist() == pytest.approx([2, 2])
    assert table["all"][~has_single_range].value == pytest.approx(1)
