from stellarnn import Flag


def test_flag_values_match_stored_results():
    flags = [Flag.UNUSABLE, Flag.UNFAMILIAR, Flag.INCOMPLETE, Flag.EDGE, Flag.AMBIGUOUS]
    assert flags == [1, 2, 4, 8, 16]
