from typing import NamedTuple

import typer

from stellarnn.cli.registration import add_command


class SizeArguments(NamedTuple):
    width: int = 1
    height: int = 2


def test_add_command_expands_option_group():
    calls = []

    def record_arguments(size: SizeArguments, name: str = "") -> None:
        calls.append((size, name))

    app = typer.Typer()
    add_command(app, "record", record_arguments)
    app(["--height", "5", "--name", "a"], standalone_mode=False)
    assert calls == [(SizeArguments(width=1, height=5), "a")]
