"""The recipe of the model "gaia-xp", and the real Gaia DR3 XP spectra that it is trained on.

`data_directory` is always a directory with the files that docs/models/gaia.md lists.
"""
