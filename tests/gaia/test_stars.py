from stellarnn.gaia.stars import load_labelled_stars


def test_load_labelled_stars_example_stars_only_in_test_set(data_directory, xp_spectra):
    known, test = load_labelled_stars(data_directory / "gaia")
    assert set(xp_spectra.meta["source_id"]) <= set(test.meta["source_id"])
    assert set(xp_spectra.meta["source_id"]).isdisjoint(known.meta["source_id"])
