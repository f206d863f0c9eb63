import pytest

from stellarnn.tables.identifiers import find_identifiers, find_main_identifier, is_identifier

COLUMN_NAMES = ["file", "APOGEE_ID", "solution_id", "flux", "source_id", "Name"]


def test_find_identifiers_sorted_by_preference():
    assert find_identifiers(COLUMN_NAMES) == ["Name", "source_id", "APOGEE_ID", "file"]


def test_find_main_identifier_prefers_source_id():
    assert find_main_identifier(COLUMN_NAMES) == "source_id"
    assert find_main_identifier(["flux"]) is None


@pytest.mark.parametrize("name", ["MANGAID", "APOGEEID", "TICID", "kepid", "CATALOGID", "obsid"])
def test_is_identifier_survey_key_accepted(name):
    assert is_identifier(name)


@pytest.mark.parametrize(
    "name", ["det_id", "lvf_id", "EXP_ID", "visit_id", "obs_id", "proposal_id", "valid", "centroid"]
)
def test_is_identifier_instrument_or_observation_number_rejected(name):
    assert not is_identifier(name)
