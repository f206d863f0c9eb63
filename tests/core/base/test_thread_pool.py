"""Test how the kernels' threads interact with signals, fork and the GIL."""

import threading

import numpy as np
import pytest
from support import run_python

import stellarnn as snn


@pytest.mark.parametrize(
    "call",
    [
        "network.fit(X, Y, 'cg', 10**9)",
        "network.fit(X, Y, 'backprop', 10**9, learning_rate=1e-4)",
        "network.fit(X, Y, 'adam', 10**9)",
        "snn.nn.Committee([900, 900], threads=2).fit(X, Y, 'adam', 10**9)",
    ],
)
def test_sigint_within_iteration_stops_training_in_one_second(call):
    code = f"""
import os, signal, threading, time
import numpy as np
import stellarnn as snn

def send_interrupt():
    global signal_time
    signal_time = time.monotonic()
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
X, Y = np.random.default_rng(0).random((2, 300_000, 4), np.float32)
network = snn.Network([4, 900, 900, 4], threads=2)
threading.Timer(0.4, send_interrupt).start()
try:
    {call}
except KeyboardInterrupt:
    print(time.monotonic() - signal_time < 1, np.isfinite(network.weights).all())
"""
    assert run_python(code) == "True True"


def test_fork_after_threaded_calls_gives_same_result():
    code = """
import multiprocessing
import numpy as np
import stellarnn as snn

def train_network(_):
    X = snn.add_noise(np.ones((5000, 4)), threads=2)
    return snn.Network([4, 3, 4], threads=2).fit(X, X, max_iter=5).history[-1]

parent_loss = train_network(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(train_network, range(2)) == [parent_loss, parent_loss])
"""
    assert run_python(code) == "True"


def test_stop_event_set_by_other_thread_stops_training():
    X = np.random.default_rng(0).random((2000, 4))
    stop = threading.Event()
    threading.Timer(0.1, stop.set).start()  # can run only if training releases the GIL
    assert snn.Network([4, 9, 4]).fit(X, X, "adam", 10**9, stop=stop).reason == "stopped"
