"""Define `Predictor`, the interface between the trained models and the code that runs them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

from astropy.table import QTable, Row, Table

from .._utils.output_files import PathLike
from .._utils.progress import Progress, ignore_progress
from .._utils.validation import Array


class InputData(Protocol):
    """The input of a predictor, with one row per star: `Spectra` or `diva.Observations`."""

    @property
    def meta(self) -> Table:
        """The identifiers, labels and other columns that describe each row."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> Self: ...


class RejectedInputError(ValueError):
    """A predictor that `needs_all_spectra` cannot use some items of the list that it was given.

    `reasons_by_index` has the message for each of them. The call may be repeated with the others.
    """

    def __init__(self, message: str, reasons_by_index: Mapping[int, str]) -> None:
        super().__init__(message)
        self.reasons_by_index = reasons_by_index

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (str(self), self.reasons_by_index)


class RowSource(NamedTuple):
    """What a report needs to plot one row of results without predicting it again."""

    model: Predictor  # the `Model` that computed the row; a predictor may consist of several
    data: InputData  # one row, in a form that `model` accepts
    values: Array  # shape (1, outputs): the estimates, or the probability of each class
    errors: Array  # shape (1, outputs)


class Prediction(NamedTuple):
    """The table of `Predictor.predict`, and a function from a row's index to its source."""

    table: QTable
    get_row_source: Callable[[int], RowSource]


@dataclass(frozen=True)
class ReportStyle:
    """The parts of the results report that are specific to a predictor."""

    title: str = ""  # by default, the title names the predictor
    note: str = ""  # appended to the opening paragraph
    max_example_count: int = 12  # of plotted spectra without flags, and of those with flags
    spectral_lines: Mapping[float, str] = field(default_factory=dict)  # labels by wavelength in nm
    describe_result: Callable[[Row], str] = lambda result: ""  # appended to a spectrum's name


class Predictor(ABC):
    """The interface of everything that `stellarnn.load` returns.

    A predictor holds every step that affects a result, so the Python functions and the commands
    that call the same predictor return the same table. `stellarnn.Model` is the predictor that
    consists of one trained committee.
    """

    @property
    @abstractmethod
    def name(self) -> str:
        """The name of the shipped model, or of the model file without its suffix."""

    @property
    @abstractmethod
    def checksum(self) -> str:
        """The SHA-256 digest of the trained weights, in hexadecimal."""

    @abstractmethod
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
            The input. A DIVA model takes observations, and the others take spectra.
        threads : int, optional
            The maximum number of threads. By default, all cores may be used.
        interval : float, optional
            A probability from 0.01 to 0.9999, such as 0.95. It adds the columns
            ``<target>_low`` and ``<target>_high``, which enclose that fraction of the true values.
        keep : str or sequence of str, default ()
            Columns of ``data.meta`` to copy into the table, in addition to the identifiers.

        Returns
        -------
        astropy.table.QTable
            The identifiers, the kept columns, the results and ``flags``, in the order of ``data``.

        Raises
        ------
        TypeError
            If ``data`` is not the kind of data that the predictor takes.
        ValueError
            If the wavelengths or the flux unit are unsuitable, a column in ``keep`` does not
            exist, or ``interval`` is given to a classifier.
        """

    @abstractmethod
    def report(self, data: InputData, path: PathLike, overwrite: bool = False) -> None:
        """Write one HTML page with a summary of the results and plots of some spectra.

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

    # ---- The members below serve the batch runner and the reports.

    @property
    @abstractmethod
    def input_kind(self) -> str:
        """The kind of data that `predict` takes: ``"spectra"`` or ``"observations"``."""

    @property
    @abstractmethod
    def is_classifier(self) -> bool:
        """Whether the results are classes with probabilities, which have no intervals."""

    @property
    def needs_all_spectra(self) -> bool:
        """Whether a result depends on the other spectra in the same call to `predict`.

        If so, the input cannot be split into chunks, and `predict` accepts a list of
        `stellarnn.Spectra` with different wavelength grids.
        """
        return False

    @property
    def accepts_unitless_flux(self) -> bool:
        """Whether the commands read a file that states no flux unit, instead of rejecting it."""
        return False

    @property
    def fingerprint(self) -> str:
        """A string that differs between two predictors if their results can differ.

        Unlike `checksum`, it also covers the steps that are not part of the trained weights.
        """
        return self.checksum

    @property
    def report_style(self) -> ReportStyle:
        """The title, notes and annotations of the page that `report` writes."""
        return ReportStyle()

    @abstractmethod
    def is_covered_by(self, data: InputData) -> bool:
        """Return whether ``data`` cover the wavelength range that the predictor is meant for.

        If a file does not, the batch runner looks for other arms of the same target.
        """

    def check_input(self, data: InputData) -> None:  # noqa: B027, since overriding is optional
        """Raise ValueError if ``data`` would make a call to `predict` with other spectra fail.

        A predictor that `needs_all_spectra` overrides this, so that a bad file can be excluded.
        For a failure that only shows with the other spectra, `predict` raises `RejectedInputError`.
        """

    @abstractmethod
    def predict_with_sources(
        self,
        data: InputData,
        threads: int | None = None,
        *,
        interval: float | None = None,
        keep: str | Sequence[str] = (),
        progress: Progress = ignore_progress,
    ) -> Prediction:
        """Return the table of `predict`, with access to the model and the arrays of each row.

        A predictor that trains a model on first use calls ``progress(done, total)`` while it
        trains. The other arguments are those of `predict`.
        """
