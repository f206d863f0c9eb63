"""The command `train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from .._utils.progress import Progress
from .inputs import ReadArguments, open_inputs
from .options import (
    Files,
    LabelsPath,
    OutputModel,
    Overwrite,
    ReportPath,
    Seed,
    check_outputs,
    split_names,
)
from .result_tables import print_scores
from .terminal import print_table, show_progress

if TYPE_CHECKING:
    from ..batch.inputs import InputSet
    from ..model.model import Model
    from ..report.page import Page
    from ..spectra.container import Spectra
    from ..training.labelled_spectra import TrainingOptions


class TrainingArguments(NamedTuple):
    """The option group that corresponds to the keywords of `stellarnn.train`."""

    epochs: Annotated[
        int | None,
        typer.Option(min=1, help="The number of epochs. [default: chosen from the data]"),
    ] = None
    auxiliary_inputs: Annotated[
        list[str] | None,
        typer.Option("--inputs", help="Columns to use as auxiliary inputs, as in parallax,g_mag."),
    ] = None
    description: Annotated[str, typer.Option(help="A note to store in the model.")] = ""
    ignore_continuum: Annotated[
        bool,
        typer.Option("--ignore-continuum", help="Let the model accept counts and normalised flux."),
    ] = False
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give each class the same total weight.")
    ] = False

    def to_training_options(self, progress: Progress) -> TrainingOptions:
        from ..training.labelled_spectra import TrainingOptions

        return TrainingOptions(
            epochs=self.epochs,
            inputs=split_names(self.auxiliary_inputs),
            ignore_continuum=self.ignore_continuum,
            class_weight="balanced" if self.balanced else None,
            description=self.description,
            progress=progress,
        )


def train_model(
    files: Files,
    targets: Annotated[list[str], typer.Option(help="The labels to learn, as in teff logg mh.")],
    output: OutputModel,
    training: TrainingArguments,
    read_arguments: ReadArguments,
    labels: LabelsPath = None,
    task: Annotated[
        str | None, typer.Option(help="regress or classify; needed for integer labels.")
    ] = None,
    grid: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="FROM TO STEP", help="Resample to these wavelengths, in nm."),
    ] = None,
    report: ReportPath = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on labelled spectra."""
    from ..training.labelled_spectra import run_training

    target_names = [name for value in targets for name in value.replace(",", " ").split()]
    with open_inputs(files, read_arguments) as inputs:
        check_outputs(overwrite, [*inputs.paths, labels], other_outputs=[output, report])
        spectra = _read_training_spectra(inputs, grid, labels)
        with show_progress("Training") as progress:
            options = training.to_training_options(progress)
            result = run_training(spectra, target_names, task, seed, options)
        result.model.save(output, overwrite)

        test_spectra = spectra[result.test_indices]
        notes = _describe_training_set(result.model, result.skipped_count)
        print(" ".join(notes))
        _print_test_scores(result.model, test_spectra)
        if report:
            page = _build_report(output, result.model, test_spectra, target_names, notes)
            page.write(report, overwrite)


def _read_training_spectra(
    inputs: InputSet, grid_nm: tuple[float, float, float] | None, labels_path: Path | None
) -> Spectra:
    """Return all usable spectra, resampled to `grid_nm` (start, stop, step) if it is given."""
    from ..io.label_files import with_labels
    from ..spectra.container import concatenate_spectra
    from ..spectra.units import make_uniform_wavelengths

    wavelength = None if grid_nm is None else make_uniform_wavelengths(*grid_nm)

    def resample_batch(batch: Spectra) -> Spectra:
        return batch if wavelength is None else batch.resample(wavelength)

    spectra = concatenate_spectra(inputs.map_spectra(resample_batch))
    return with_labels(spectra, labels_path) if labels_path else spectra


def _describe_training_set(model: Model, skipped_count: int) -> list[str]:
    """Return sentences with the numbers of training, test and skipped spectra."""
    training_count = model.scores["trained_on"]
    test_count = model.scores["stars"]
    notes = [f"Trained on {training_count:,} spectra, and scored on {test_count:,} others."]
    if skipped_count:
        notes.append(f"{skipped_count:,} had no label, or too few valid samples.")
    return notes


def _print_test_scores(model: Model, test_spectra: Spectra) -> None:
    if model.is_classifier:
        print(f"{model.scores['accuracy']:.1%} get the right class.")
        print_scores(model.evaluate(test_spectra))
        return
    print_table(
        "",
        ("Target", "Mean absolute error", "Labels within the error"),
        ("s", ".3g", ".0%"),
        [
            (name, scores["error"], scores["coverage"])
            for name, scores in model.scores["targets"].items()
        ],
    )


def _build_report(
    model_path: Path, model: Model, test_spectra: Spectra, target_names: list[str], notes: list[str]
) -> Page:
    from astropy.table import Column, Table

    from ..model.labels import read_numeric_labels
    from ..report.training import build_training_page
    from ..training.labels import get_label_column

    read_labels = get_label_column if model.is_classifier else read_numeric_labels
    return build_training_page(
        title=f"The model {model_path.name}",
        label_columns={name: Column(read_labels(test_spectra.meta, name)) for name in target_names},
        results=Table(model.predict(test_spectra)),
        is_classifier=model.is_classifier,
        notes=[*notes, "The errors shown here were calibrated on these stars and as many more."],
    )
