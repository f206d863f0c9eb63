"""`Model`: from spectra or observations to a table of estimates, errors and flags."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Self
from weakref import proxy

import astropy.units as u
import numpy as np
from astropy.table import QTable, Table

from .._core.infer.estimate import Estimator
from .._core.infer.handle import create_model_capsule
from .._utils.optional_dependencies import require_extra
from .._utils.output_files import PathLike, atomic_write
from .._utils.progress import Progress, ignore_progress
from .._utils.threads import check_threads, choose_thread_count
from .._utils.validation import Array, check_number
from ..spectra.container import Spectra
from ..spectra.units import get_flux_kind
from ..tables.construction import assemble_table
from .auxiliary_inputs import AuxiliaryInputCheck
from .decoder import Decoder
from .feature_layout import FeatureLayout
from .imputer import Imputer
from .inputs import InputArrays, ModelInput
from .novelty import NoveltyDetector
from .predictor import InputData, Prediction, Predictor, RowSource
from .preprocessing import Step
from .results_table import (
    PredictionArrays,
    build_class_columns,
    build_provenance,
    build_target_columns,
    copy_input_columns,
)
from .targets import Classes, NetworkWeights, ReliabilityClassifier, Target

_MIN_INTERVAL = 0.01
_MAX_INTERVAL = 0.9999

type Names = str | Sequence[str] | None
type Indices = tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Model(Predictor):
    """A trained committee of networks, with its preprocessing, calibration and reliability checks.

    `stellarnn.train` and `stellarnn.load` create models. A regression model has ``targets``, and a
    classifier has ``classes``. Models are immutable.

    Attributes
    ----------
    input : ModelInput
        The input columns, and their conversion from spectra or observations.
    steps : tuple of Step
        The preprocessing, from the input columns to the features of the networks.
    committee : NetworkWeights
        The networks, whose outputs are averaged.
    targets : tuple of Target
        The estimated quantities. Empty for a classifier.
    classes : Classes or None
        The classes. None for a regression model.
    novelty : NoveltyDetector
        Flags spectra that are unlike the training set.
    imputer : Imputer
        Fills in missing and spiked samples.
    seed : int
        The seed of the training.
    scores : dict
        The accuracy on stars that were used for neither training nor calibration.
    description : str
        A free-form description.
    decoder : Decoder or None
        Predicts the expected spectrum from the estimates.
    ambiguity : ReliabilityClassifier or None
        Flags estimates that may be far from the truth.
    auxiliary_check : AuxiliaryInputCheck or None
        Flags auxiliary inputs that are inconsistent with the spectrum.
    name : str
        The name of the file that the model was loaded from, without its suffix, or ``"unnamed"``.
    """

    input: ModelInput
    steps: tuple[Step, ...]
    committee: NetworkWeights
    targets: tuple[Target, ...]
    classes: Classes | None
    novelty: NoveltyDetector
    imputer: Imputer
    seed: int
    scores: dict[str, Any] = field(default_factory=dict)
    description: str = ""
    decoder: Decoder | None = None
    ambiguity: ReliabilityClassifier | None = None
    auxiliary_check: AuxiliaryInputCheck | None = None
    # `copy_with_name` sets these two. They are not arguments of `__init__`, so that a model changed
    # by `dataclasses.replace` does not keep the identity of the original's file.
    name: str = field(default="unnamed", init=False)
    _file_checksum: str | None = field(default=None, init=False)

    # ---- Properties

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 digest in the model's file, or in the file that `save` would write."""
        from .serialization.model_file import compute_model_checksum

        return self._file_checksum or compute_model_checksum(self)

    @property
    def input_kind(self) -> str:
        """The kind of data that `predict` takes: ``"spectra"`` or ``"observations"``."""
        return self.input.kind

    @property
    def is_classifier(self) -> bool:
        """Whether the model predicts classes, and not quantities."""
        return self.classes is not None

    @property
    def wavelength(self) -> u.Quantity | None:
        """The model's wavelength grid in nm, of shape (samples,). None if it takes observations."""
        return self.input.wavelength

    @property
    def flux_unit(self) -> u.UnitBase | None:
        """The flux unit that the model was trained in. None if it takes observations."""
        return self.input.flux_unit

    @property
    def flux_kind(self) -> str | None:
        """The kind of flux that the model was trained on. None if it takes observations.

        It is ``"calibrated flux"``, ``"counts"`` or ``"normalised flux"``.
        """
        return None if self.flux_unit is None else get_flux_kind(self.flux_unit)

    @property
    def output_count(self) -> int:
        """The number of targets, or of classes."""
        return len(self.classes.labels if self.classes else self.targets)

    @cached_property
    def feature_layout(self) -> FeatureLayout:
        """The position of each group of features in the input of the networks."""
        return FeatureLayout.from_steps(self.steps, self.input.column_count)

    # ---- Prediction

    def predict(
        self,
        data: InputData,
        threads: int | None = None,
        *,
        interval: float | None = None,
        keep: str | Sequence[str] = (),
    ) -> QTable:
        """Return a table with one row of results for each spectrum.

        Parameters
        ----------
        data : stellarnn.Spectra or stellarnn.diva.Observations
            The input. Spectra are resampled and converted to the model's grid and unit.
        threads : int, optional
            The maximum number of threads. By default, all cores may be used.
        interval : float, optional
            A probability from 0.01 to 0.9999, such as 0.95. It adds the columns ``<target>_low``
            and ``<target>_high``, which enclose that fraction of the true values.
        keep : str or sequence of str, default ()
            Columns of ``data.meta`` to copy, in addition to the identifiers. One that has the name
            of a result column gets the suffix ``_input``.

        Returns
        -------
        astropy.table.QTable
            The identifiers and the kept columns; then ``<target>`` and ``<target>_error`` for each
            target, in its unit, or ``label``, ``probability`` and ``runner_up`` for a classifier;
            then ``flags``, the bits of `stellarnn.Flag`.

        Raises
        ------
        TypeError
            If ``data`` is not the kind of data that the model takes.
        ValueError
            If the wavelength range or the kind of flux is unsuitable, a column in ``keep`` does not
            exist, or ``interval`` is out of range or is given to a classifier.
        """
        return self.build_table(self.predict_outputs(data, threads), data.meta, interval, keep)

    def predict_arrays(
        self, data: InputData, threads: int | None = None, *, targets: Names = None
    ) -> PredictionArrays:
        """Return the results of `predict` as a tuple of arrays, which is faster than a table.

        Parameters
        ----------
        data : stellarnn.Spectra or stellarnn.diva.Observations
            The input, as in `predict`.
        threads : int, optional
            The maximum number of threads. By default, all cores may be used.
        targets : str or sequence of str, optional
            The targets to return, in order. By default, the model's main targets, which for
            ``gaia-xp`` are ``teff``, ``logg`` and ``mh``.

        Returns
        -------
        values : numpy.ndarray of float32, shape (stars, targets) or (stars, classes)
            The estimates, in the units of the targets, or the probability of each class.
        errors : numpy.ndarray of float32, with the shape of ``values``
            The errors of the estimates.
        flags : numpy.ndarray of int32, shape (stars,)
            The bits of `stellarnn.Flag`.

        Raises
        ------
        TypeError
            If ``data`` is not the kind of data that the model takes.
        ValueError
            If ``data`` is unsuitable, or ``targets`` is empty or has an unknown or repeated name.
        """
        return self.predict_outputs(data, threads, self._get_output_indices(targets))

    def predict_with_sources(
        self,
        data: InputData,
        threads: int | None = None,
        *,
        interval: float | None = None,
        keep: str | Sequence[str] = (),
        progress: Progress = ignore_progress,
    ) -> Prediction:
        """Return the table of `predict`, with access to the input and the arrays of each row."""
        predictions = self.predict_outputs(data, threads)
        values = predictions.values.copy()  # `build_table` overwrites a classifier's values

        def get_row_source(row_index: int) -> RowSource:
            rows = [row_index]
            return RowSource(self, data[rows], values[rows], predictions.errors[rows])

        return Prediction(self.build_table(predictions, data.meta, interval, keep), get_row_source)

    def predict_outputs(
        self, data: InputData, threads: int | None = None, output_indices: Indices | None = None
    ) -> PredictionArrays:
        """Return the result arrays for spectra or observations.

        Both `predict` and `predict_arrays` call this method, so a subclass that changes the results
        overrides only this one.

        Parameters
        ----------
        data : stellarnn.Spectra or stellarnn.diva.Observations
            The input, as in `predict`.
        threads : int, optional
            The maximum number of threads. By default, all cores may be used.
        output_indices : tuple of int, optional
            The indices of the targets or classes to return, in order. By default, all.

        Returns
        -------
        values, errors, flags : numpy.ndarray
            As from `predict_arrays`.
        """
        threads = check_threads(threads)
        chunks = [
            self.predict_rows(rows, threads, output_indices)
            for rows in self.input.iter_rows(data, threads)
        ]
        if len(chunks) == 1:
            return chunks[0]
        values, errors, flags = map(np.concatenate, zip(*chunks, strict=True))
        return PredictionArrays(values, errors, flags)

    def predict_rows(
        self, rows: InputArrays, threads: int | None = None, output_indices: Indices | None = None
    ) -> PredictionArrays:
        """Return the result arrays for input that is already in the model's columns.

        Parameters
        ----------
        rows : InputArrays
            The values, errors and mask, each of shape (stars, columns). The columns include either
            all of the auxiliary inputs or none of them.
        threads : int, optional
            The maximum number of threads. By default, all cores may be used.
        output_indices : tuple of int, optional
            The indices of the targets or classes to return, in order. By default, all.

        Returns
        -------
        values, errors, flags : numpy.ndarray
            As from `predict_arrays`.
        """
        row_count, column_count = rows.values.shape
        thread_count = choose_thread_count(row_count * self.committee.weights.size, threads)
        has_auxiliary = column_count == self.input.column_count
        input_indices = tuple(range(len(self.input.auxiliary))) if has_auxiliary else ()
        output_indices = output_indices or tuple(range(self.output_count))
        kernel = self._get_kernel(input_indices, output_indices)
        return PredictionArrays(*kernel.estimate(rows.values, rows.errors, rows.mask, thread_count))

    def build_table(
        self,
        predictions: PredictionArrays,
        meta: Table,
        interval: float | None = None,
        keep: str | Sequence[str] = (),
        extra_columns: Mapping[str, Array] | None = None,
    ) -> QTable:
        """Return the table of `predict` for result arrays.

        Parameters
        ----------
        predictions : PredictionArrays
            The results for all outputs. A classifier's ``values`` are overwritten.
        meta : astropy.table.Table
            The identifiers and other columns of the same stars.
        interval : float, optional
            As in `predict`.
        keep : str or sequence of str, default ()
            As in `predict`.
        extra_columns : mapping from str to array, optional
            Columns to insert before ``flags``.

        Returns
        -------
        astropy.table.QTable
            As from `predict`.

        Raises
        ------
        ValueError
            If ``interval`` or ``keep`` is invalid, as in `predict`.
        """
        if interval is not None:
            interval = check_number("interval", interval, _MIN_INTERVAL, _MAX_INTERVAL)
            if self.classes:
                raise ValueError(
                    f"interval={interval} is not supported for a classifier; pass interval=None"
                )
        if self.classes:
            result_columns = build_class_columns(self.classes, predictions.values)
        else:
            result_columns = build_target_columns(self.targets, predictions, interval)
        result_columns.update(extra_columns or {}, flags=predictions.flags)
        input_columns = copy_input_columns(meta, keep, result_columns.keys())
        provenance = build_provenance(self.name, self.checksum)
        return assemble_table(input_columns | result_columns, provenance)

    def is_covered_by(self, data: InputData) -> bool:
        """Return whether data cover enough of the model's wavelength range.

        Parameters
        ----------
        data : stellarnn.Spectra or stellarnn.diva.Observations
            The input, as in `predict`.

        Returns
        -------
        bool
            False if `predict` would reject the wavelength range of ``data``.
        """
        return self.input.is_covered_by(data)

    # ---- Inspection. The implementations are imported on use, because they import this module.

    def expected[DataT: InputData](self, spectra: DataT) -> DataT:
        """Return the spectra that are expected for the estimated labels.

        Dust that is not among the targets is fitted to each star.

        Parameters
        ----------
        spectra : stellarnn.Spectra or stellarnn.diva.Observations
            The input, as in `predict`.

        Returns
        -------
        stellarnn.Spectra or stellarnn.diva.Observations
            For spectra, the expected spectra on the model's wavelength grid, in the unit and at the
            level of the input. For observations, a copy with the expected DISPIs.

        Raises
        ------
        ValueError
            If the model was stored without a decoder, or ``spectra`` is unsuitable.
        """
        from .inspection import compute_expected_flux

        return self.input.replace_flux(spectra, compute_expected_flux(self, spectra))

    def evaluate(self, data: InputData) -> QTable:
        """Score the results against the labels in ``data.meta``, including flagged results.

        Parameters
        ----------
        data : stellarnn.Spectra or stellarnn.diva.Observations
            The input, as in `predict`, with a column in ``meta`` for each target to score or for
            the class.

        Returns
        -------
        astropy.table.QTable
            For each ``target``: the mean absolute ``error`` and the median ``bias`` in ``unit``;
            the ``coverage``, which is the fraction of labels within the stated error; and the
            ``count`` of labels. For each class ``label``: ``count``, ``precision`` and ``recall``.

        Raises
        ------
        ValueError
            If no usable spectrum has a label, or a label column uses a number such as -9999 for a
            missing value.
        """
        from .metrics import compute_scores

        return compute_scores(self, self.predict(data), data.meta)

    def importance(self, spectra: Spectra) -> QTable:
        """Measure how strongly the results depend on each wavelength.

        A window of 5% of the samples around each wavelength is masked in up to 200 of the spectra.

        Parameters
        ----------
        spectra : stellarnn.Spectra
            Spectra like those that the model is applied to.

        Returns
        -------
        astropy.table.QTable
            One row for each ``wavelength`` of the model. The column of each target holds the mean
            absolute change of the estimate, in the target's unit. A classifier has one column, with
            the mean probability that moves between classes.

        Raises
        ------
        ValueError
            If the model takes observations, or none of the spectra is usable.
        """
        from .inspection import compute_importance

        return compute_importance(self, spectra)

    def report(self, data: InputData, path: PathLike, overwrite: bool = False) -> None:
        """Write one HTML page with the results, and plots of some observed and expected spectra.

        Parameters
        ----------
        data : stellarnn.Spectra or stellarnn.diva.Observations
            The input, as in `predict`.
        path : str or pathlib.Path
            The file to write.
        overwrite : bool, default False
            Whether to replace an existing file.

        Raises
        ------
        FileExistsError
            If ``path`` exists and ``overwrite`` is False.
        """
        from ..report.results import write_results_report

        write_results_report(self, data, path, overwrite)

    # ---- Storage and export

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the model to a FITS file that `stellarnn.load` reads.

        Parameters
        ----------
        path : str or pathlib.Path
            The file to write.
        overwrite : bool, default False
            Whether to replace an existing file.

        Raises
        ------
        FileExistsError
            If ``path`` exists and ``overwrite`` is False.
        ValueError
            If the model exceeds the size limit of a model file.
        """
        from .serialization.model_file import save_model

        save_model(self, path, overwrite)

    def to_onnx(
        self, path: PathLike, overwrite: bool = False, *, targets: Names = None, inputs: Names = ()
    ) -> None:
        """Write the model as one ONNX graph, for input on the model's grid and in its unit.

        Parameters
        ----------
        path : str or pathlib.Path
            The file to write.
        overwrite : bool, default False
            Whether to replace an existing file.
        targets : str or sequence of str, optional
            The targets that the graph returns, as in `predict_arrays`.
        inputs : str or sequence of str, default ()
            The auxiliary inputs that follow the samples in each input row, in order.

        Raises
        ------
        ImportError
            If the ``onnx`` package is not installed.
        FileExistsError
            If ``path`` exists and ``overwrite`` is False.
        ValueError
            If ``targets`` or ``inputs`` has an unknown or repeated name.
        """
        require_extra("onnx")
        from .serialization.onnx_export import build_onnx_model

        onnx_model = build_onnx_model(
            self, self._get_input_indices(inputs), self._get_output_indices(targets)
        )
        with atomic_write(path, overwrite) as temporary_path:
            temporary_path.write_bytes(onnx_model.SerializeToString())

    def handle(self, *, targets: Names = None, inputs: Names = ()) -> object:
        """Return a capsule through which compiled code calls the model with the C API.

        Parameters
        ----------
        targets : str or sequence of str, optional
            The targets that the C function returns, as in `predict_arrays`.
        inputs : str or sequence of str, default ()
            The auxiliary inputs that follow the samples in each input row, in order.

        Returns
        -------
        PyCapsule
            The argument of ``snn_model_from``, which ``stellarnn.h`` declares.

        Raises
        ------
        ValueError
            If ``targets`` or ``inputs`` has an unknown or repeated name.
        """
        input_indices = self._get_input_indices(inputs)
        return create_model_capsule(
            self._get_kernel(input_indices, self._get_output_indices(targets))
        )

    def copy_with_name(self, name: str, file_checksum: str | None = None) -> Self:
        """Return a copy of the model with another name.

        Parameters
        ----------
        name : str
            The name that results and reports show.
        file_checksum : str, optional
            The checksum in the file that the model was read from. By default, that of this model.

        Returns
        -------
        Model
            The copy, which shares its arrays with this model.
        """
        model = replace(self)
        # A frozen dataclass needs object.__setattr__ for fields that __init__ does not set.
        object.__setattr__(model, "name", name)
        object.__setattr__(model, "_file_checksum", file_checksum or self._file_checksum)
        return model

    def validate(self) -> None:
        """Check that the parts of the model, which may come from a file, are consistent.

        Raises
        ------
        ValueError
            If an array or a network has a shape that does not match the other parts.
        """
        self.input.validate()
        if self.classes and len(self.classes.descriptions) not in (0, len(self.classes.labels)):
            raise ValueError(
                f"descriptions must be empty or have one entry for each of the "
                f"{len(self.classes.labels)} classes, got {len(self.classes.descriptions)}"
            )
        # Building the kernel checks the dtype and the size of every array that it reads.
        self.predict_rows(InputArrays(np.empty((0, self.input.column_count))))
        if self.decoder:
            self.decoder.validate(self.output_count, self.input.flux_column_count)

    # ---- The kernel

    @cached_property
    def _get_kernel(self) -> Callable[[Indices, Indices], Estimator]:
        """A cached `Estimator` factory, keyed by `input_indices` and `output_indices`."""
        # The weak proxy avoids a reference cycle between the model and its cache.
        return cache(partial(Estimator, proxy(self)))

    def _get_input_indices(self, inputs: Names) -> Indices:
        """Return the indices of the auxiliary inputs with the names `inputs`."""
        available_names = [auxiliary_input.name for auxiliary_input in self.input.auxiliary]
        return _find_indices("inputs", inputs or (), available_names, min_count=0)

    def _get_output_indices(self, targets: Names) -> Indices:
        """Return the indices of the named `targets`, or else of the main targets or the classes."""
        if targets is not None:
            available_names = [target.name for target in self.targets]
            return _find_indices("targets", targets, available_names, min_count=1)
        if self.classes:
            return tuple(range(self.output_count))
        return tuple(index for index, target in enumerate(self.targets) if not target.is_extra)

    def __getstate__(self) -> dict[str, Any]:
        # Kernels cannot be pickled. They are rebuilt on use.
        return {name: value for name, value in vars(self).items() if name != "_get_kernel"}

    def __repr__(self) -> str:
        if self.classes:
            outputs = f"{self.output_count} classes"
        else:
            outputs = ", ".join(target.name for target in self.targets)
        architecture = "-".join(map(str, self.committee.layers))
        return f"<Model of {outputs}: {len(self.committee.weights)} × {architecture}>"


def _find_indices(
    parameter: str, names: str | Sequence[str], available_names: list[str], min_count: int
) -> Indices:
    """Return the index of each of `names`, the value of `parameter`, in `available_names`."""
    requested_names = [names] if isinstance(names, str) else list(names)
    valid_names = set(requested_names) & set(available_names)
    has_unknown_or_repeated_name = len(valid_names) < len(requested_names)
    if len(requested_names) < min_count or has_unknown_or_repeated_name:
        raise ValueError(
            f"{parameter} must name some of the model's {parameter}, each once, "
            f"not {requested_names}; the model has: {', '.join(available_names) or 'none'}"
        )
    return tuple(available_names.index(name) for name in requested_names)
