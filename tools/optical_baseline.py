"""Template matching, the baseline for the accuracy and the speed of `stellarnn.optical`.

It follows SpecMatch-Emp (Yee, Petigura and von Braun 2017, ApJ 836, 77).
"""

import numpy as np
from numpy.polynomial import legendre
from optical_observing import ObservingCase, degrade_spectra
from optical_stars import GRID_NM, LibraryStars
from optical_weights import compute_model_continua, extract_lines
from scipy.optimize import nnls

from stellarnn.synthetic.telluric import TELLURIC_BANDS, is_outside_bands

CONTINUUM_DEGREE = 10
NEIGHBOUR_COUNT = 8
ROWS_PER_CHUNK = 256


class TemplateMatcher:
    """Predicts labels from the best non-negative blend of the templates with the lowest χ².

    The templates are `stars` at the resolution of `case`, and `labels` has a row for each. Every
    template is multiplied by its best-fitting polynomial. The spectra must be at rest.

    Attributes
    ----------
    nm : ndarray of shape (pixels,)
        The pixel centres of `case`.
    is_used : ndarray of shape (pixels,)
        Whether each pixel is outside the telluric bands. `predict` takes only those.
    """

    def __init__(self, stars: LibraryStars, case: ObservingCase, labels: np.ndarray) -> None:
        library_flux = np.exp(extract_lines(stars) + compute_model_continua(stars.labels))
        self.nm, templates = degrade_spectra(GRID_NM, library_flux, case)
        self.is_used = is_outside_bands(self.nm, TELLURIC_BANDS)
        self._labels = labels

        used_nm = self.nm[self.is_used]
        scaled_nm = np.interp(used_nm, (used_nm[0], used_nm[-1]), (-1, 1))
        polynomials = legendre.legvander(scaled_nm, CONTINUUM_DEGREE)
        templates = _normalize_rows(templates[:, self.is_used])
        # Each template's products with the polynomials are orthonormalized once, in the shape
        # (templates, pixels, terms). One matrix product then gives every χ².
        self._bases = np.linalg.qr(templates[:, :, None] * polynomials).Q.astype(np.float32)
        self._projection = self._bases.transpose(1, 2, 0).reshape(len(used_nm), -1)

    def predict(self, flux: np.ndarray) -> np.ndarray:
        """Return the labels for `flux`, of shape (stars, used pixels)."""
        chunks = np.split(flux, range(ROWS_PER_CHUNK, len(flux), ROWS_PER_CHUNK))
        return np.vstack([self._predict_chunk(chunk) for chunk in chunks])

    def _predict_chunk(self, flux: np.ndarray) -> np.ndarray:
        flux = _normalize_rows(flux).astype(np.float32)
        coefficients = (flux @ self._projection).reshape(len(flux), -1, len(self._bases))
        explained_power = np.einsum("ndt,ndt->nt", coefficients, coefficients)
        neighbours = np.argpartition(-explained_power, NEIGHBOUR_COUNT)[:, :NEIGHBOUR_COUNT]
        labels = np.empty((len(flux), self._labels.shape[1]))
        for row, indices in enumerate(neighbours):
            fitted_templates = np.matvec(self._bases[indices], coefficients[row][:, indices].T)
            weights, _ = nnls(fitted_templates.T, flux[row])
            weights += 1e-12  # all of them may be 0
            labels[row] = weights @ self._labels[indices] / weights.sum()
        return labels


def _normalize_rows(flux: np.ndarray) -> np.ndarray:
    return flux / flux.mean(axis=1, keepdims=True)
