"""The `stellarnn` command, which only parses arguments and prints.

Each command imports the library inside its function, so that `stellarnn --help` starts instantly.
"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from ..tables.file_types import READABLE_FILE_TYPES, get_suffix
from . import demo, diva, info, iras, optical, predict, profile, train
from .diva import forecast
from .registration import add_command
from .terminal import ExitStatus, print_error

app = typer.Typer(
    help="Estimate stellar parameters from low-resolution spectra.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
add_command(app, "demo", demo.run_demo)
add_command(app, "info", info.print_info)
add_command(app, "train", train.train_model)
add_command(app, "predict", predict.predict_files)
add_command(app, "evaluate", predict.evaluate_model)
add_command(app, "export", predict.export_model)
add_command(app, "forecast", forecast.forecast_accuracy)
add_command(app, "profile", profile.profile_network)
app.add_typer(diva.app, name="diva")
app.add_typer(iras.app, name="iras")
app.add_typer(optical.app, name="optical")


@app.callback(invoke_without_command=True)
def _handle_global_options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        from .._utils.version import __version__

        print(f"stellarnn {__version__}")
        raise typer.Exit


def main() -> None:
    """Run the command in `sys.argv`, and exit. An expected error gets one line on stderr."""
    arguments = _join_target_names(sys.argv[1:]) or ["--help"]
    try:
        status = app(arguments, "stellarnn", standalone_mode=False)
    except typer.Abort:
        status = ExitStatus.INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        # Python flushes stdout at exit, which would raise the error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = ExitStatus.BROKEN_PIPE
    except typer.TyperException as error:
        print_error(error.format_message())
        status = ExitStatus.FAILURE
    except (ValueError, TypeError, OSError, ModuleNotFoundError, MemoryError) as error:
        print_error(str(error) or "out of memory")  # a MemoryError may have no message
        status = ExitStatus.FAILURE
    sys.exit(status)


def _join_target_names(arguments: list[str]) -> list[str]:
    """Rewrite `--targets teff logg` as `--targets teff,logg`, since Typer takes only one value.

    The list of targets ends at the next option or file name.
    """
    joined_arguments: list[str] = []
    for argument in arguments:
        follows_targets = len(joined_arguments) >= 2 and joined_arguments[-2] == "--targets"
        if follows_targets and not argument.startswith("-") and not _is_file_name(argument):
            joined_arguments[-1] += f",{argument}"
        else:
            joined_arguments.append(argument)
    return joined_arguments


def _is_file_name(argument: str) -> bool:
    path = Path(argument)
    return path.exists() or get_suffix(path) in READABLE_FILE_TYPES
