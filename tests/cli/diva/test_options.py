from stellarnn.cli.diva.options import list_library_files, load_library


def test_load_library_reads_directory(atlas, small_library):
    assert len(load_library(atlas)) == len(small_library)


def test_list_library_files_builtin_library_gives_no_files(atlas):
    assert list_library_files(None) == []
    assert len(list_library_files(atlas)) == len(list(atlas.rglob("*.fits")))
