"""Time stellarnn and its baselines in alternation, in one run and on one core."""

import math
import os
import time
from pathlib import Path
from typing import NamedTuple

# This must run before any library starts its threads. JAX has no setting for its thread count, so
# the process is pinned to one core.
AVAILABLE_CORES = sorted(os.sched_getaffinity(0))
os.sched_setaffinity(0, AVAILABLE_CORES[:1])
os.environ["OMP_NUM_THREADS"] = "1"
# These variables would restrict OpenBLAS to older, slower kernels.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
if os.environ.get("STELLARNN_ISA") == "avx2":
    os.environ.update(
        OPENBLAS_CORETYPE="Haswell",
        NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
        ATEN_CPU_CAPABILITY="avx2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",
        XLA_FLAGS="--xla_cpu_max_isa=AVX2",
    )

import pytest  # noqa: E402

MIN_SECONDS_PER_MEASUREMENT = 0.02
MAX_SECONDS_FOR_SECOND_WARM_UP = 0.3
STELLARNN = "stellarnn"


class BenchmarkResult(NamedTuple):
    """The best times of stellarnn and of the fastest baseline on one workload."""

    workload: str
    seconds: float
    baseline_name: str
    baseline_seconds: float
    roofline_seconds: float | None

    @property
    def speedup(self):
        return self.baseline_seconds / self.seconds


RESULTS = []


def measure_seconds_per_call(function, call_count):
    start = time.perf_counter()
    for _ in range(call_count):
        function()
    return (time.perf_counter() - start) / call_count


def choose_call_count(function):
    """Warm up `function`, and return the number of calls that fill one measurement."""
    seconds = measure_seconds_per_call(function, 1)
    if seconds < MAX_SECONDS_FOR_SECOND_WARM_UP:
        seconds = measure_seconds_per_call(function, 2)
    return math.ceil(MIN_SECONDS_PER_MEASUREMENT / seconds)


@pytest.fixture
def compare_speed(benchmark):
    """Return a function that times stellarnn against `baselines`, and records the result.

    Each of the `rounds` times every function once, and each function keeps its best time.
    """

    def compare_speed(workload, run_stellarnn, baselines, rounds=9, roofline=None):
        functions = {STELLARNN: run_stellarnn, **baselines}
        if roofline:
            functions |= roofline.probes
        call_counts = {name: choose_call_count(function) for name, function in functions.items()}
        best_seconds = dict.fromkeys(functions, math.inf)

        def run_round():
            for name, function in functions.items():
                seconds = measure_seconds_per_call(function, call_counts[name])
                best_seconds[name] = min(best_seconds[name], seconds)

        benchmark.pedantic(run_round, rounds=rounds)
        benchmark.extra_info.update(workload=workload, seconds=best_seconds)
        fastest_baseline = min(baselines, key=best_seconds.get)
        RESULTS.append(
            BenchmarkResult(
                workload=workload,
                seconds=best_seconds[STELLARNN],
                baseline_name=fastest_baseline,
                baseline_seconds=best_seconds[fastest_baseline],
                roofline_seconds=roofline.compute_seconds(best_seconds) if roofline else None,
            )
        )

    return compare_speed


@pytest.fixture
def data_directory():
    default = Path(__file__).parents[2] / "shared/data"
    directory = Path(os.environ.get("STELLARNN_TEST_DATA", default))
    if not directory.is_dir():
        pytest.skip(f"{directory} does not exist; set STELLARNN_TEST_DATA to the real spectra")
    return directory


@pytest.fixture
def two_cores():
    if len(AVAILABLE_CORES) < 2:
        pytest.skip("This benchmark needs two cores")
    os.sched_setaffinity(0, AVAILABLE_CORES[:2])
    yield
    os.sched_setaffinity(0, AVAILABLE_CORES[:1])


def format_duration(seconds):
    if seconds >= 1:
        return f"{seconds:.3g} s"
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds * 1e6:.3g} µs"


def format_result(result):
    """Return the cells of one row of the summary table."""
    roofline_bound = ""
    if result.roofline_seconds is not None:
        roofline_bound = f"{result.baseline_seconds / result.roofline_seconds:.1f}×"
    return (
        result.workload,
        format_duration(result.seconds),
        f"{result.baseline_name}, {format_duration(result.baseline_seconds)}",
        f"{result.speedup:.2f}×",
        roofline_bound,
    )


def pytest_terminal_summary(terminalreporter):
    """Print the results as a Markdown table, and draw their chart."""
    if not RESULTS:
        return
    # These load NumPy, so they must follow the settings at the top of this file.
    from chart import plot_speedups
    from doc_tables import format_markdown

    from stellarnn import _core

    terminalreporter.section(f"Speedup over the fastest baseline ({_core.isa})")
    header = ("Workload", "stellarnn", "Fastest baseline", "Speedup", "Roofline bound")
    terminalreporter.write(format_markdown([header, *map(format_result, RESULTS)]))
    chart_path = plot_speedups({result.workload: result.speedup for result in RESULTS})
    terminalreporter.line(f"The chart is {chart_path}")
