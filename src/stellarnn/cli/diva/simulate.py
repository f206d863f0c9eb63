"""The command `diva simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from ..inputs import ReadArguments, open_inputs
from ..options import OutputTable, Overwrite, PlotPath, Seed, check_outputs
from ..terminal import print_table
from .options import (
    Band,
    Extraction,
    InstrumentPath,
    LibraryPath,
    list_library_files,
    load_instrument,
    load_library,
)

if TYPE_CHECKING:
    from ...diva.instrument.design import Instrument
    from ...diva.simulation import Simulation
    from ...spectra.container import Spectra

_DEFAULT_LOGG = 4.5
_DEFAULT_MH = 0.0


class ModelStarArguments(NamedTuple):
    """The option group that specifies a model star, in place of input files."""

    teff: Annotated[
        float | None, typer.Option(help="The Teff in K of a model star, in place of files.")
    ] = None
    logg: Annotated[
        float | None, typer.Option(help=f"The model star's log g. [default: {_DEFAULT_LOGG:g}]")
    ] = None
    mh: Annotated[
        float | None, typer.Option(help=f"The model star's [M/H]. [default: {_DEFAULT_MH:g}]")
    ] = None
    library: LibraryPath = None

    def check_against_files(self, has_files: bool) -> None:
        """Raise ValueError unless exactly one of input files and a model star is given."""
        has_any_option = any(value is not None for value in self)
        is_valid = not has_any_option if has_files else self.teff is not None
        if not is_valid:
            raise ValueError("give either spectrum files, or a model star: --teff, --logg, --mh")

    def interpolate_spectrum(self) -> Spectra:
        from ...spectra.atmospheres import Atmospheres

        assert self.teff is not None
        logg = _DEFAULT_LOGG if self.logg is None else self.logg
        mh = _DEFAULT_MH if self.mh is None else self.mh
        return Atmospheres(load_library(self.library)).interpolate(self.teff, logg, mh)


class ExposureArguments(NamedTuple):
    """The option group that specifies how the stars are observed."""

    v_mag: Annotated[float, typer.Option(help="The apparent magnitude.")] = 12
    band: Band = "V"
    ebv: Annotated[float, typer.Option(help="The E(B-V) to add, in magnitudes.")] = 0
    frames: Annotated[
        int | None,
        typer.Option(
            help="The number of summed frames. [default: the instrument's; 1 with --images]"
        ),
    ] = None
    images: Annotated[bool, typer.Option("--images", help="Output 2-D frames, as FITS.")] = False
    zeroth_order: Annotated[
        bool, typer.Option("--zeroth-order", help="Include the zeroth order in --images.")
    ] = False
    extraction: Extraction = "profile"
    uv: Annotated[bool, typer.Option(help="Record the photometric bands.")] = True
    noise: Annotated[bool, typer.Option(help="Add photon and read noise.")] = True
    seed: Seed = 0

    def check_conflicts(self) -> None:
        if self.zeroth_order and not self.images:
            raise ValueError("--zeroth-order needs --images")
        if self.images and (self.extraction != "profile" or not self.uv):
            raise ValueError("--extraction and --no-uv do not apply to --images")

    def get_frame_count(self, instrument: Instrument) -> int:
        if self.frames is not None:
            return self.frames
        return 1 if self.images else instrument.frames

    def create_simulation(self, instrument: Instrument) -> Simulation:
        from ...diva.simulation import Simulation

        options: dict[str, object] = {
            "v_mag": self.v_mag,
            "band": self.band,
            "ebv": self.ebv,
            "noise": self.noise,
            "seed": self.seed,
        }
        if self.images:
            options.update(zeroth_order=self.zeroth_order)
        else:
            options.update(extraction=self.extraction, uv=self.uv)
        return Simulation(self.images, instrument, self.get_frame_count(instrument), options)


def simulate_observations(
    model_star: ModelStarArguments,
    exposure: ExposureArguments,
    read_arguments: ReadArguments,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Files or directories with spectra.")
    ] = None,
    instrument_path: InstrumentPath = None,
    output: OutputTable = None,
    plot: PlotPath = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate the observations or frames of spectra, or of a model star."""
    from ...diva.reduction.frame_files import check_frames_path

    model_star.check_against_files(has_files=bool(files))
    exposure.check_conflicts()
    with open_inputs(files, read_arguments) as inputs:
        input_paths = [*inputs.paths, instrument_path, *list_library_files(model_star.library)]
        check_outputs(overwrite, input_paths, table=output, plot=plot)
        if exposure.images and output:
            check_frames_path(output)

        instrument = load_instrument(instrument_path)
        simulation = exposure.create_simulation(instrument)
        if files:
            inputs.map_spectra(simulation.add)
        else:
            simulation.add(model_star.interpolate_spectrum())

        if output:
            simulation.write(output, overwrite)
        else:
            _print_summary(simulation, exposure, exposure.get_frame_count(instrument))
        if plot:
            from ...report.plots import save_figure

            save_figure(simulation.plot(), plot, overwrite)


def _print_summary(simulation: Simulation, exposure: ExposureArguments, frame_count: int) -> None:
    print_table(
        f"Simulated at {exposure.band.upper()} = {exposure.v_mag:g}, {frame_count} frames",
        ("Star", "Electrons", "Peak S/N"),
        ("s", ",.0f", ".1f"),
        simulation.summarize(),
    )
