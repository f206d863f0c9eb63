"""Estimate stellar parameters from optical spectra, with a model for each spectrograph."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import astropy.units as u
import numpy as np
from astropy.table import QTable

from .._utils.output_files import PathLike
from .._utils.progress import Progress, ignore_progress, scale_progress
from .._utils.threads import check_threads, use_serial_blas
from ..model.model import Model
from ..model.predictor import InputData, Prediction, Predictor, ReportStyle, RowSource
from ..spectra.container import Spectra, check_spectra
from ..spectra.grid import format_range, get_grid
from ..spectra.units import split_wavelength
from ..synthetic.empirical import WEIGHTS_PATH
from ..tables.concatenate import concatenate_tables
from .cache import get_cache_directory, get_or_train_model
from .cleaning import CleanedSpectra
from .coverage import find_common_gaps, get_grid_range, get_pixel_width
from .group_prediction import GroupResults, predict_groups
from .grouping import RowGroup, build_config, group_by_config
from .html_report import OPTICAL_REPORT_STYLE
from .rejection import find_rejection_reasons, make_rejection_error
from .spectrograph_config import (
    MAX_WAVELENGTH_NM,
    MIN_RANGE_NM,
    MIN_RESOLVING_POWER,
    MIN_WAVELENGTH_NM,
    Resolution,
    SpectrographConfig,
    parse_fwhm,
    round_calibration_error,
    round_range,
)


def estimate(
    spectra: Spectra | Sequence[Spectra],
    resolution: Resolution | None = None,
    calibration_error: float | None = None,
    *,
    interval: float | None = None,
    keep: str | Sequence[str] = (),
    progress: Progress = ignore_progress,
) -> QTable:
    """Estimate the parameters and MK types of stars from O to M.

    The first call for a new spectrograph trains and caches a model, which takes some seconds. With
    the default ``resolution`` and ``calibration_error``, this is the same as
    ``stellarnn.load("optical").predict``.

    Parameters
    ----------
    spectra : stellarnn.Spectra or sequence of stellarnn.Spectra
        Any kind of flux, covering at least 100 nm between 360 and 940 nm. The items of a sequence
        may have different grids. Similar spectra are treated as coming from one spectrograph.
    resolution : float or astropy.units.Quantity, optional
        The resolving power λ / FWHM, at least 100, or a FWHM with a unit of length. By default, it
        is estimated from the spectra.
    calibration_error : float, optional
        The relative error of the continuum's shape, such as 0.03 for 3%. If given, the model uses
        the continuum and also estimates ``ebv``. By default, the continuum is ignored.
    interval : float, optional
        A probability from 0.01 to 0.9999, such as 0.95. It adds the columns ``<target>_low`` and
        ``<target>_high``, which enclose that fraction of the true values.
    keep : str or sequence of str, default ()
        Columns of ``spectra.meta`` to copy, in addition to the identifiers.
    progress : callable, optional
        Called as ``progress(done, total)`` while a model is trained.

    Returns
    -------
    astropy.table.QTable
        One row for each spectrum: the identifiers; ``teff`` in K, ``logg`` and ``mh``, each with
        its ``_error``; ``spectral_type``; ``resolution``, as λ / FWHM; ``shift`` in nm, by which
        the wavelengths exceed those in air at rest; and ``flags``.

    Raises
    ------
    TypeError
        If ``spectra`` is not a `stellarnn.Spectra` or a sequence of them.
    ValueError
        If there are no spectra, their range is too narrow, their resolution is below 100, or
        ``calibration_error`` is given for flux that is not calibrated.
    """
    predictor = OpticalPredictor(resolution, calibration_error)
    prediction = predictor.predict_with_sources(
        spectra, interval=interval, keep=keep, progress=progress
    )
    return prediction.table


def report(
    spectra: Spectra | Sequence[Spectra],
    path: PathLike,
    resolution: Resolution | None = None,
    calibration_error: float | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> None:
    """Write one HTML page with the results, and up to 120 spectra over their expected ones.

    Parameters
    ----------
    spectra : stellarnn.Spectra or sequence of stellarnn.Spectra
        The input, as in `stellarnn.optical.estimate`.
    path : str or pathlib.Path
        The file to write.
    resolution : float or astropy.units.Quantity, optional
        As in `stellarnn.optical.estimate`.
    calibration_error : float, optional
        As in `stellarnn.optical.estimate`.
    overwrite : bool, default False
        Whether to replace an existing file.
    progress : callable, optional
        Called as ``progress(done, total)`` while a model is trained.

    Raises
    ------
    FileExistsError
        If ``path`` exists and ``overwrite`` is False.
    ValueError
        If `stellarnn.optical.estimate` rejects the input.
    """
    predictor = OpticalPredictor(resolution, calibration_error)
    predictor.report(spectra, path, overwrite, progress=progress)


def model(
    wavelength: u.Quantity,
    resolution: Resolution,
    calibration_error: float | None = None,
    *,
    progress: Progress = ignore_progress,
) -> Model:
    """Return the model that `stellarnn.optical.estimate` uses for one spectrograph.

    The model is trained at the first call, and then cached. It does not align its input: the
    spectra must be at rest and in air, to within a tenth of their FWHM.

    Parameters
    ----------
    wavelength : astropy.units.Quantity, shape (samples,)
        The wavelength grid of the spectra.
    resolution : float or astropy.units.Quantity
        The resolving power λ / FWHM, at least 100, or a FWHM with a unit of length.
    calibration_error : float, optional
        As in `stellarnn.optical.estimate`.
    progress : callable, optional
        Called as ``progress(done, total)`` while the model is trained.

    Returns
    -------
    stellarnn.Model
        A model of ``teff``, ``logg`` and ``mh``, and with ``calibration_error`` also of ``ebv``.

    Raises
    ------
    TypeError
        If ``resolution`` is None.
    ValueError
        If the wavelength range is too narrow, or the resolution is below 100.
    """
    if resolution is None:
        raise TypeError(
            "optical.model needs a resolution, got None; optical.estimate can estimate one from "
            "the spectra"
        )
    _, wavelength_nm = split_wavelength(wavelength)
    grid = get_grid(wavelength_nm)
    start_nm, stop_nm = map(float, round_range(*get_grid_range(grid)))
    # A constant spectrum has only the gaps of the grid itself.
    constant_spectrum = Spectra(grid.nm * u.nm, np.ones(len(grid.nm)) * u.one)
    gaps = find_common_gaps([CleanedSpectra(constant_spectrum, slice(1))], start_nm, stop_nm)
    # `build_config` replaces the FWHM of 0.
    range_config = SpectrographConfig(
        start_nm, stop_nm, 0, gaps, round_calibration_error(calibration_error)
    )
    fwhm_nm = parse_fwhm(resolution, start_nm, stop_nm)
    config = build_config(range_config, fwhm_nm, get_pixel_width(grid, start_nm, stop_nm))
    return get_or_train_model(config, progress)


@dataclass(frozen=True, eq=False)
class OpticalPredictor(Predictor):
    """Groups spectra by spectrograph, and predicts each group with a model trained for it.

    The fields are the arguments of `estimate`. The range, gaps and resolution of a spectrograph are
    inferred from all of its spectra, so they must be passed in one call.
    """

    resolution: Resolution | None = None
    calibration_error: float | None = None

    @property
    def name(self) -> str:
        return "optical"

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 digest of the shipped weights that generate every model's training spectra.

        The metadata of a result table has the checksums of the trained models.
        """
        return hashlib.sha256(WEIGHTS_PATH.read_bytes()).hexdigest()

    @property
    def fingerprint(self) -> str:
        return f"{self.checksum} {self.resolution} {self.calibration_error}"

    @property
    def input_kind(self) -> str:
        return Spectra.input_kind

    @property
    def is_classifier(self) -> bool:
        return False

    @property
    def needs_all_spectra(self) -> bool:
        return True

    @property
    def accepts_unitless_flux(self) -> bool:
        return self.calibration_error is None  # the continuum is ignored then

    @property
    def report_style(self) -> ReportStyle:
        return OPTICAL_REPORT_STYLE

    def is_covered_by(self, data: InputData) -> bool:
        try:
            get_grid_range(check_spectra(data).grid)
        except ValueError:
            return False
        return True

    def check_input(self, data: InputData) -> None:
        # `predict` validates a given resolution, since an invalid one is not an error of `data`.
        resolution = None if self.resolution is None else MIN_RESOLVING_POWER
        with use_serial_blas():
            group_by_config([check_spectra(data)], resolution, self.calibration_error)

    def predict(
        self,
        data: InputData | Sequence[Spectra],
        threads: int | None = None,
        *,
        interval: float | None = None,
        keep: str | Sequence[str] = (),
    ) -> QTable:
        """Return the table of `estimate`. `threads` does not limit the training of a new model."""
        return self.predict_with_sources(data, threads, interval=interval, keep=keep).table

    def predict_with_sources(
        self,
        data: InputData | Sequence[Spectra],
        threads: int | None = None,
        *,
        interval: float | None = None,
        keep: str | Sequence[str] = (),
        progress: Progress = ignore_progress,
    ) -> Prediction:
        threads = check_threads(threads)
        batches = _as_batches(data)
        groups_by_config = self._group_batches(batches)

        group_results = []
        tables = []
        config_count = len(groups_by_config)
        for index, (config, groups) in enumerate(groups_by_config.items()):
            config_progress = scale_progress(
                progress, index / config_count, (index + 1) / config_count
            )
            try:
                config_model = get_or_train_model(config, config_progress)
                config_results = predict_groups(batches, groups, config, config_model, threads)
            except ValueError as error:
                reasons = {group.batch_index: str(error) for group in groups}
                raise make_rejection_error(batches, reasons) from error
            for results in config_results:
                group_results.append(results)
                tables.append(results.build_table(interval, keep))
        return _restore_input_order(group_results, tables)

    def _group_batches(self, batches: list[Spectra]) -> dict[SpectrographConfig, list[RowGroup]]:
        """Return the result of `group_by_config`, or raise `RejectedInputError`."""
        calibration_error = round_calibration_error(self.calibration_error)
        if self.resolution is not None:  # an invalid value is not an error of any batch
            parse_fwhm(self.resolution, MIN_WAVELENGTH_NM, MAX_WAVELENGTH_NM)
        with use_serial_blas():
            try:
                return group_by_config(batches, self.resolution, calibration_error)
            except ValueError:
                reasons = find_rejection_reasons(batches, self.resolution, calibration_error)
        raise make_rejection_error(batches, reasons)

    def report(
        self,
        data: InputData | Sequence[Spectra],
        path: PathLike,
        overwrite: bool = False,
        *,
        progress: Progress = ignore_progress,
    ) -> None:
        from ..report.results import write_results_report  # imports Matplotlib

        write_results_report(self, cast("InputData", data), path, overwrite, progress)

    def summarize(self) -> dict[str, object]:
        """Return the description that `stellarnn info optical` prints, by line title."""
        return {
            "model": self.name,
            "description": "Trains a model for each spectrograph on first use, and caches it",
            "checksum": self.checksum,
            "needs": (
                f"any kind of flux, at least {MIN_RANGE_NM} nm within "
                f"{format_range(MIN_WAVELENGTH_NM, MAX_WAVELENGTH_NM)}, "
                f"at R = {MIN_RESOLVING_POWER} or more"
            ),
            "results": "teff, logg, mh, spectral_type, resolution, shift",
            "cache": get_cache_directory(),
        }


def _as_batches(data: InputData | Sequence[Spectra]) -> list[Spectra]:
    """Return `data` as a list of `Spectra` that holds at least one spectrum."""
    items = data if isinstance(data, list | tuple | Iterator) else [data]
    batches = [check_spectra(item) for item in items]
    if not any(len(batch) for batch in batches):
        raise ValueError("no spectra were given; spectra must hold at least 1 spectrum")
    return batches


def _restore_input_order(group_results: list[GroupResults], tables: list[QTable]) -> Prediction:
    """Combine `tables`, one for each of `group_results`, with the rows in input order."""
    if len(group_results) == 1:
        return Prediction(tables[0], group_results[0].get_row_source)

    groups = [results.group for results in group_results]
    row_counts = [len(group.rows) for group in groups]
    batch_indices = np.repeat([group.batch_index for group in groups], row_counts)
    rows_in_batch = np.concatenate([group.rows for group in groups])
    order = np.lexsort([rows_in_batch, batch_indices])
    table = concatenate_tables(tables)[order]
    for key in ("MODEL", "SHA256"):
        table.meta[key] = " ".join(dict.fromkeys(group_table.meta[key] for group_table in tables))

    group_indices = np.repeat(np.arange(len(groups)), row_counts)[order]
    rows_in_group = np.concatenate([np.arange(row_count) for row_count in row_counts])[order]

    def get_row_source(row_index: int) -> RowSource:
        return group_results[group_indices[row_index]].get_row_source(rows_in_group[row_index])

    return Prediction(table, get_row_source)
