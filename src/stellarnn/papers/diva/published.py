"""The values that the paper publishes. Tuples by Teff range are ordered from L1 to H2."""

from math import nan

SINGLE_FRAME_V_MAGS = (8, 9, 10, 11, 12)
MISSION_FRAME_COUNT = 100
MISSION_V_MAGS = (12, 13, 14)  # the end-of-mission magnitudes that the claims refer to

# The paper's library has no models with [M/H] between these limits.
MH_GAP_LOW = -2.5
MH_GAP_HIGH = -0.3

# Table 1: for each Teff, the S/N of one frame at each of SINGLE_FRAME_V_MAGS.
SIGNAL_TO_NOISE = {
    3000: (122, 77, 47, 28, 16),
    5000: (91, 56, 34, 20, 11),
    9000: (82, 50, 30, 17, 9),
    15000: (95, 59, 36, 21, 12),
    30000: (118, 74, 46, 28, 16),
}
SIGNAL_TO_NOISE_COLUMNS = slice(55, 65)  # the detector columns over which the S/N is averaged

# Fig. 6: a whole mission at the first magnitude has the S/N of a single frame at the second.
EXAMPLE_MISSION_V_MAG = 14
EXAMPLE_SINGLE_FRAME_V_MAG = 10.8

# Table 2: the number of DISPIs in the training set of each Teff range.
TRAINING_SIZES_WITHOUT_EXTINCTION = (330, 570, 500, 400, 180, 390, 450)
TRAINING_SIZES_WITH_EXTINCTION = (2300, 3980, 3500, 2800, 1200, 2700, 3100)

# Table 3: the errors of untrained networks in each Teff range. Those of E(B-V) are from section 6.
UNTRAINED_ERRORS = {
    "teff": (0.15, 0.1, 0.07, 0.06, 0.05, 0.15, 0.17),
    "logg": (1.9, 1.4, 1.3, 1.0, 0.8, 0.8, 0.6),
    "mh": (1.2, 1.8, 1.8, nan, nan, nan, nan),
    "ebv": (0.25, 0.25, 0.25, 0.25, 0.25, 0.25, 0.25),
}
