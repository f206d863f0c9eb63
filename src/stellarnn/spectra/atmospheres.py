"""Interpolation in an irregular grid of model atmospheres.

A star is a row of three labels: log10 of Teff in K, log g in cgs units, and [M/H]. The grid is
nested: each Teff *plane* has its own values of log g, and each *line* (Teff, log g) has its own
values of [M/H]. A star lies between 2 planes, 2 lines in each plane and 2 models on each line, so
its spectrum is a weighted mean of 8 models.
"""

import copy
from functools import cached_property
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import Table
from numpy.random import Generator
from numpy.typing import ArrayLike

from .._core.sim.blend import blend_rows
from .._utils.threads import choose_thread_count
from .._utils.validation import Array, as_real_array, require_all
from .container import Spectra, check_spectra

LABELS = ("teff", "logg", "mh")
# The weights of log10 Teff, log g and [M/H] in the distance between two stars.
LABEL_DISTANCE_WEIGHTS = [50, 1, 1]

_MAX_TEFF_K = 1e7
_MAX_ABS_LOG_LABEL = 20  # of log g and [M/H]
_LABEL_DECIMALS = 6
_NODE_TOLERANCE = 1e-6
# Exceeds the range of every label, so that `group * _GROUP_SPACING + value` sorts by group first.
_GROUP_SPACING = 1000
_MODELS_PER_CELL = 8
# Some planes hold only giants, so the search for a dwarf continues to more distant planes.
_MAX_PLANES_PER_SIDE = 3
_MAX_DRAW_ROUNDS = 200
_MIN_SAMPLES = 16
_MIN_FLUX = 1e-37  # a floor that keeps the logarithm finite
# A library whose peak flux lies outside this range is rescaled, since the kernel uses float32.
_MIN_PEAK_FLUX = 1e-15
_MAX_PEAK_FLUX = 1e30
_BLEND_COST_PER_SAMPLE = 40  # in the operations that `choose_thread_count` counts


def get_label_array(meta: Table) -> Array:
    """Return the columns teff, logg and mh of `meta` as (n, 3): log10 Teff, log g and [M/H]."""
    missing_names = [name for name in LABELS if name not in meta.colnames]
    if missing_names:
        raise ValueError(
            "a library needs the meta columns teff, logg and mh, "
            f"but lacks {', '.join(missing_names)}"
        )
    teff, logg, mh = (as_real_array(name, meta[name]).astype(float) for name in LABELS)
    teff *= (meta["teff"].unit or u.K).to(u.K)
    is_valid_teff = (teff > 0) & (teff < _MAX_TEFF_K)
    require_all("teff", teff, is_valid_teff, f"a temperature from 0 to {_MAX_TEFF_K:g} K")
    valid_range = f"from -{_MAX_ABS_LOG_LABEL} to {_MAX_ABS_LOG_LABEL}"
    for name, values in (("logg", logg), ("mh", mh)):
        require_all(name, values, np.abs(values) < _MAX_ABS_LOG_LABEL, valid_range)
    return np.column_stack([np.log10(teff), logg.round(_LABEL_DECIMALS), mh.round(_LABEL_DECIMALS)])


class _Bracket(NamedTuple):
    """The two nodes of one axis that enclose each value."""

    node_index: Array  # (..., 2): the lower and the upper node
    weight: Array  # (..., 2): their weights in a linear interpolation
    width: Array  # (...): their distance; 1 on a node, and NaN outside the group's range


class _GridAxis:
    """The nodes of one label, sorted by group and then by value.

    `group` and `value` have one entry per model. The group is the model's node on the previous
    axis: a Teff plane for log g, and a (Teff, log g) line for [M/H].
    """

    def __init__(self, group: Array, value: Array) -> None:
        self._keys, first_model, self.node_of_model = np.unique(
            group * _GROUP_SPACING + value, return_index=True, return_inverse=True
        )
        self.nodes = value[first_model]
        is_same_group = np.diff(group[first_model]) == 0
        steps = np.where(is_same_group, np.diff(self.nodes), np.nan)
        # The distance from each node to its neighbours; NaN at the ends of its group.
        self.step_down = np.append(np.nan, steps)
        self.step_up = np.append(steps, np.nan)
        self.has_single_node_per_group = bool(np.isnan(steps).all())

    def find_bracket(self, group: Array, value: Array) -> _Bracket:
        """Return the nodes in `group` that enclose `value`. The arguments are broadcast."""
        key = group * _GROUP_SPACING + value
        lower = np.maximum(np.searchsorted(self._keys, key + _NODE_TOLERANCE) - 1, 0)
        offset = key - self._keys[lower]
        is_on_node = np.abs(offset) <= _NODE_TOLERANCE
        upper = np.where(is_on_node, lower, np.minimum(lower + 1, len(self._keys) - 1))
        width = np.where(is_on_node, 1, np.where(offset > 0, self.step_up[lower], np.nan))
        upper_weight = np.where(is_on_node, 0, offset / width)
        return _Bracket(
            node_index=np.stack([lower, upper], axis=-1),
            weight=np.stack([1 - upper_weight, upper_weight], axis=-1),
            width=width,
        )


class Cells(NamedTuple):
    """The grid cell around each of n stars."""

    model_index: Array  # (n, 8): the library rows at the cell's corners
    weight: Array  # (n, 8): their interpolation weights
    density: Array  # (n,): models per unit volume of label space; 0 outside the grid


class Atmospheres:
    """A grid of model atmospheres that can be interpolated.

    The logarithm of the flux is interpolated linearly in log Teff, log g and [M/H]. It is never
    extrapolated.

    Parameters
    ----------
    library : `stellarnn.Spectra`
        Model atmospheres on a grid, with the columns ``teff`` (K), ``logg`` (cgs) and ``mh`` in
        ``meta``. Of several models with the same labels, the first is used.

    Attributes
    ----------
    library : `stellarnn.Spectra`
        The distinct models, sorted by Teff, log g and [M/H].
    labels : numpy.ndarray, shape (n_models, 3)
        The log10 Teff, log g and [M/H] of each model in ``library``.

    Raises
    ------
    TypeError
        If ``library`` is not a `stellarnn.Spectra`.
    ValueError
        If ``library`` is empty, or a label is missing or out of range.
    """

    def __init__(self, library: Spectra) -> None:
        all_labels = get_label_array(check_spectra(library, "library").meta)
        self.labels, rows = np.unique(all_labels, axis=0, return_index=True)
        if not len(rows):
            raise ValueError("the library holds no models")
        is_sorted_and_unique = np.array_equal(rows, np.arange(len(library)))
        self.library = library if is_sorted_and_unique else library[rows]
        log_teff, logg, mh = self.labels.T
        self._teff_axis = _GridAxis(np.zeros(len(rows)), log_teff)
        self._logg_axis = _GridAxis(self._teff_axis.node_of_model, logg)
        self._mh_axis = _GridAxis(self._logg_axis.node_of_model, mh)

    def interpolate(self, teff: ArrayLike, logg: ArrayLike, mh: ArrayLike) -> Spectra:
        """Return the spectra of stars with the given parameters.

        Parameters
        ----------
        teff : float, array_like or astropy.units.Quantity, shape (n,)
            Effective temperature. Plain numbers are in K.
        logg : float or array_like, shape (n,)
            Base-10 logarithm of the surface gravity in cm/s².
        mh : float or array_like, shape (n,)
            Metallicity [M/H] in dex.

        Returns
        -------
        `stellarnn.Spectra`
            n spectra on the library's wavelengths, with the three parameters in ``meta``.

        Raises
        ------
        ValueError
            If a star lies outside the grid. The message names the nearest model.
        """
        teff_k = np.atleast_1d(u.Quantity(teff, u.K).value)
        meta = Table(np.broadcast_arrays(teff_k, logg, mh), names=LABELS, units={"teff": u.K})
        cells = self.find_cells(get_label_array(meta))
        outside_rows = np.flatnonzero(cells.density == 0)
        if outside_rows.size:
            raise ValueError(self._describe_outside_star(*meta[outside_rows[0]]))
        spectra = self.blend_models(cells)
        spectra.meta = meta
        return spectra

    def find_cells(self, stars: Array) -> Cells:
        """Find the models that enclose each star.

        Parameters
        ----------
        stars : numpy.ndarray, shape (n, 3)
            log10 of Teff in K, log g and [M/H].

        Returns
        -------
        Cells
            The input of ``blend_models``. A star outside the grid has a ``density`` of 0.
        """
        log_teff = stars[:, 0]
        plane_log_teff = self._teff_axis.nodes
        teff_bracket = self._teff_axis.find_bracket(np.zeros(len(stars)), log_teff)
        is_in_teff_range = np.isfinite(teff_bracket.width)
        planes = teff_bracket.node_index
        model_index, weight, area = self._find_corners(planes, stars)

        # Replace each plane that does not enclose the star's log g and [M/H] by the next one.
        for _ in range(_MAX_PLANES_PER_SIDE - 1):
            needs_next_plane = np.isnan(area) & is_in_teff_range[:, None]
            rows = np.flatnonzero(needs_next_plane.any(axis=1))
            outward_step = np.where(needs_next_plane[rows], [-1, 1], 0)
            planes[rows] = (planes[rows] + outward_step).clip(0, len(plane_log_teff) - 1)
            corners = self._find_corners(planes[rows], stars[rows])
            model_index[rows], weight[rows], area[rows] = corners

        lower, upper = plane_log_teff[planes].T
        teff_width = np.where(upper > lower, upper - lower, 1)
        upper_weight = np.where(upper > lower, (log_teff - lower) / teff_width, 0)
        plane_weight = np.column_stack([1 - upper_weight, upper_weight])
        density = (plane_weight / area).sum(axis=1) / teff_width
        return Cells(
            model_index=model_index.reshape(-1, _MODELS_PER_CELL),
            weight=(weight * plane_weight[:, :, None, None]).reshape(-1, _MODELS_PER_CELL),
            density=np.nan_to_num(np.where(is_in_teff_range, density, 0)),
        )

    def blend_models(self, cells: Cells, threads: int | None = None) -> Spectra:
        """Compute the weighted geometric mean of the models in each cell.

        Parameters
        ----------
        cells : Cells
            The models and weights of n stars, from ``find_cells``.
        threads : int, optional
            The maximum number of threads. By default, all available cores.

        Returns
        -------
        `stellarnn.Spectra`
            n spectra in float32, on the library's wavelengths.
        """
        log2_flux, unit = self._log2_flux_and_unit
        cost = _BLEND_COST_PER_SAMPLE * len(cells.model_index) * log2_flux.shape[1]
        thread_count = choose_thread_count(cost, threads)
        flux = blend_rows(
            log2_flux, cells.model_index, cells.weight.astype(np.float32), thread_count
        )
        return Spectra(self.library.wavelength, flux << unit)

    def append_shapes(self, shapes: Array) -> Atmospheres:
        """Return a copy whose ``blend_models`` can also multiply by spectral shapes.

        Parameters
        ----------
        shapes : numpy.ndarray, shape (n_shapes, n_samples)
            Natural logarithms of flux ratios.

        Returns
        -------
        `stellarnn.Atmospheres`
            A shallow copy, in which the model index ``len(library) + i`` selects ``shapes[i]``.
        """
        log2_flux, unit = self._log2_flux_and_unit
        extended_flux = np.vstack([log2_flux, shapes / np.log(2)], dtype=np.float32)
        extended = copy.copy(self)
        extended._log2_flux_and_unit = extended_flux, unit
        return extended

    def find_nearest(self, teff: float, logg: float, mh: float) -> int:
        """Find the model nearest to one star.

        Parameters
        ----------
        teff, logg, mh : float
            Teff in K, log g in cgs units, and [M/H].

        Returns
        -------
        int
            The model's row in ``library``.
        """
        offsets = (self.labels - [np.log10(teff), logg, mh]) * LABEL_DISTANCE_WEIGHTS
        return int(np.argmin((offsets**2).sum(axis=1)))

    def draw_stars(self, count: int, rng: Generator, model_mask: Array | None = None) -> Array:
        """Draw stars that are distributed like the models, but continuously between the nodes.

        Parameters
        ----------
        count : int
            The number of stars.
        rng : numpy.random.Generator
            The source of random numbers.
        model_mask : numpy.ndarray of bool, shape (n_models,), optional
            The models to draw around. By default, all.

        Returns
        -------
        numpy.ndarray, shape (count, 3)
            log10 Teff, log g and [M/H], all inside the grid.

        Raises
        ------
        ValueError
            If the models enclose no volume to draw from.
        """
        models = np.arange(len(self.labels)) if model_mask is None else np.flatnonzero(model_mask)
        stars = np.empty((0, 3))
        for _ in range(_MAX_DRAW_ROUNDS):
            # Rejection sampling: draw a surplus, since candidates outside the grid are discarded.
            candidate_count = 2 * (count - len(stars)) + 20
            candidates = self._perturb_labels(rng.choice(models, candidate_count), rng)
            candidates = candidates[np.isfinite(candidates).all(axis=1)]
            is_inside = self.find_cells(candidates).density > 0
            stars = np.vstack([stars, candidates[is_inside]])
            if len(stars) >= count:
                return stars[:count]
        raise ValueError(
            f"the library's models form no grid that could be interpolated: only {len(stars)} of "
            f"{count} stars were inside it after {_MAX_DRAW_ROUNDS} rounds of sampling"
        )

    @cached_property
    def _log2_flux_and_unit(self) -> tuple[Array, u.UnitBase]:
        """log2 of the library's flux as float32, (n_models, n_samples), and the flux's unit."""
        flux, unit, mask = self.library.get_arrays()
        if mask is not None or flux.shape[1] < _MIN_SAMPLES:
            raise ValueError(
                f"a library needs {_MIN_SAMPLES} samples or more, none masked, but has "
                f"{flux.shape[1]} per model and {self.library.mask.sum()} masked"
            )
        peak = float(flux.max())
        if not _MIN_PEAK_FLUX < peak < _MAX_PEAK_FLUX:
            flux = flux / peak
            unit = u.Unit(peak * unit)
        return np.log2(np.maximum(flux, _MIN_FLUX)).astype(np.float32), unit

    def _find_corners(self, planes: Array, stars: Array) -> tuple[Array, Array, Array]:
        """Return the four models around each of the `stars` in each of its `planes`, (n, 2).

        The results are the model indices and their weights, both (n, 2 planes, 2 lines, 2), and
        the cell's area in log g and [M/H], (n, 2), which is NaN if the plane excludes the star.
        """
        lines = self._logg_axis.find_bracket(planes, stars[:, 1, None])
        models = self._mh_axis.find_bracket(lines.node_index, stars[:, 2, None, None])
        area = lines.width * np.einsum("npl,npl->np", lines.weight, models.width)
        return models.node_index, lines.weight[..., None] * models.weight, area

    def _perturb_labels(self, models: Array, rng: Generator) -> Array:
        """Return the labels of the rows `models`, each shifted by up to half a grid step.

        A label that is shifted beyond the edge of the grid is NaN.
        """
        stars = self.labels[models]
        for column, axis in enumerate((self._teff_axis, self._logg_axis, self._mh_axis)):
            shift = rng.uniform(-0.5, 0.5, len(models))
            if not axis.has_single_node_per_group:
                nodes = axis.node_of_model[models]
                step = np.where(shift < 0, axis.step_down[nodes], axis.step_up[nodes])
                stars[:, column] += shift * step
        return stars

    def _describe_outside_star(self, teff: float, logg: float, mh: float) -> str:
        """Return the error message for a star outside the grid, with `teff` in K."""
        model_log_teff, model_logg, model_mh = self.labels[self.find_nearest(teff, logg, mh)]
        return (
            f"the library has no models around Teff = {teff:g} K, log g = {logg:g}, "
            f"[M/H] = {mh:g}; the nearest is at {10**model_log_teff:.0f} K, {model_logg:g}, "
            f"{model_mh:g}"
        )
