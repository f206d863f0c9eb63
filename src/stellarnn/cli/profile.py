"""The command `profile`."""

from typing import Annotated

import typer

from .terminal import format_count, print_table

_MICROSECONDS_PER_SECOND = 1e6


def profile_network(
    shape: Annotated[str, typer.Argument(help="The widths of the layers, such as 54-7-7-4.")],
    rows: Annotated[
        int, typer.Option(min=1, max=10_000_000, help="The number of input rows.")
    ] = 4096,
    activation: Annotated[str, typer.Option(help="tanh, sigmoid or elu.")] = "tanh",
    precision: Annotated[str, typer.Option(help="float32 or bfloat16.")] = "float32",
    threads: Annotated[int, typer.Option(min=1, help="The number of threads.")] = 1,
) -> None:
    """Time a network of the given shape on this machine."""
    from threadpoolctl import threadpool_limits

    from .. import _core
    from ..nn import Network, timing

    layer_widths = _parse_shape(shape)
    with threadpool_limits(threads):
        network = Network(layer_widths, activation, threads=threads, precision=precision)
        timings = timing.profile_network(network, rows)
    print_table(
        f"{shape}, {activation}, {precision}, {_core.isa}, {format_count(threads, 'thread')}",
        ("Operation", "Microseconds", "GFLOP/s"),
        ("s", ",.1f", ".1f"),
        [
            (operation, seconds * _MICROSECONDS_PER_SECOND, gigaflops)
            for operation, seconds, gigaflops in timings
        ],
    )


def _parse_shape(shape: str) -> list[int]:
    """Return the layer widths in `shape`, which are separated by hyphens or commas."""
    widths = shape.replace(",", "-").split("-")
    if not all(width.isdecimal() for width in widths):
        raise ValueError(f"shape must be layer widths, written as 54-7-7-4, not {shape!r}")
    return [int(width) for width in widths]
