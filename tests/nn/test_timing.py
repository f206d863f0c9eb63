"""Benchmarking a network."""

from stellarnn.nn import Network, timing


def test_profile_network_times_each_operation(monkeypatch):
    monkeypatch.setattr(timing, "_SECONDS_PER_BENCHMARK", 0.05)
    monkeypatch.setattr(timing, "_REFERENCE_MATRIX_SIZE", 32)
    timings = timing.profile_network(Network([4, 3, 2]), row_count=1000)
    assert len(timings) == 5
    assert timings[1].operation == "Predict 1,000 rows"
    assert all(result.seconds > 0 and result.gigaflops > 0 for result in timings)
