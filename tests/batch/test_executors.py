import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from batch_helpers import make_inputs, write_arms
from distributed import Client
from support import assert_same_table

import stellarnn as snn
from stellarnn.batch.executors import ClusterOptions
from stellarnn.batch.job import Job
from stellarnn.batch.runner import BatchRunner


def start_dask_process(stack, scheduler_file, *arguments):
    """Start `dask ARGUMENTS` on the loopback address. It is killed when `stack` is closed."""
    command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", scheduler_file]
    command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.kill)
    return process


def test_local_workers_match_serial_table_and_report(run_cli, tmp_path, catalogue, xp_spectra):
    write_arms(tmp_path / "arms", xp_spectra[0], "Vega")
    command = "predict", "gaia-xp", catalogue, "arms"
    serial_result = run_cli(*command, "-o", "serial.fits", "--report", "serial.html")
    result = run_cli(*command, "-o", "workers.fits", "--report", "workers.html", "--workers", 2)
    assert result == serial_result
    status, stdout, [notice] = result
    assert (status, stdout) == (0, "")
    assert notice.startswith("stellarnn: merged arms/channel0.fits")
    assert Path("workers.fits").read_bytes() == Path("serial.fits").read_bytes()
    assert Path("workers.html").read_bytes() == Path("serial.html").read_bytes()


def test_cluster_killed_worker_gives_same_tables(tmp_path, catalogue):
    job = Job(snn.load("gaia-xp"))
    inputs, _ = make_inputs(catalogue)
    scheduler_file = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        start_dask_process(stack, scheduler_file, "scheduler", "--port", "0")
        workers = [
            start_dask_process(stack, scheduler_file, "worker", "--nthreads", "1", "--no-nanny")
            for _ in range(2)
        ]
        with Client(scheduler_file=str(scheduler_file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            cluster = ClusterOptions(scheduler_address=client.scheduler.address)
        tables = []
        for table in BatchRunner(job, inputs, cluster).iter_tables():
            tables.append(table)
            if len(tables) == 5:
                workers[0].kill()
    for actual, expected in zip(tables, BatchRunner(job, inputs).iter_tables(), strict=True):
        assert_same_table(actual, expected)


def count_child_processes(process):
    return len(psutil.Process(process.pid).children())


@pytest.mark.slow
@pytest.mark.parametrize("stage", ["starting", "running"])
def test_local_workers_interrupted_exit_without_traceback(catalogue, stage):
    command = [sys.executable, "-m", "stellarnn", "predict", "gaia-xp", *[catalogue] * 200]
    command += ["-o", "parts", "--parts", "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        while process.poll() is None:
            if stage == "starting" and count_child_processes(process) >= 2:
                break
            if any(Path("parts").glob("part-*")):
                break
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        _, stderr = process.communicate(timeout=120)
    assert (process.returncode, stderr.decode().strip()) == (130, "")
