"""Spectra with units: resampling, reddening, photometry and the library of model atmospheres."""
