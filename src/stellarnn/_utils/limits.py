"""The maximum sizes of input, as listed in docs/reference/limits.md."""

MEGABYTE = 1 << 20

MAX_WEIGHTS = 10_000_000  # in one network
MAX_NODES = 100_000  # in one network
MAX_THREADS = 1024
MAX_SAMPLES = 5_000_000  # in one spectrum
MAX_MODEL_SAMPLES = 100_000  # in a spectrum that a model is trained on
MAX_MODEL_BYTES = 256 * MEGABYTE
MAX_UNPACKED_BYTES = 1024 * MEGABYTE  # of a decompressed FITS file, and of ECSV that is read whole
MAX_WHOLE_BYTES = 256 * MEGABYTE  # of a file, other than FITS, that cannot be read in chunks
MAX_LINE_BYTES = 16 * MEGABYTE  # of one line of text other than ECSV
# Of one line of ECSV, which holds a whole spectrum. A sample takes at most 76 characters: a
# wavelength of 23, a flux and an error of 24 each, a mask of 1, and four commas. MAX_SAMPLES of
# them take 363 MB, and the remainder is for the columns of `meta`.
MAX_ECSV_LINE_BYTES = 384 * MEGABYTE
