import pytest

from stellarnn._utils.threads import choose_thread_count, count_available_threads, map_in_threads


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("work", "threads", "expected"), [(1e4, None, 1), (1e12, None, 8), (1, 3, 3)]
)
def test_choose_thread_count_follows_work_and_request(eight_cores, work, threads, expected):
    assert choose_thread_count(work, threads) == expected


@pytest.mark.parametrize(
    ("limit", "expected"), [("2", 2), ("4,2", 4), ("64", 8), ("many", 8), ("0", 8)]
)
def test_count_available_threads_capped_by_environment(eight_cores, monkeypatch, limit, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert count_available_threads() == expected


def test_map_in_threads_keeps_order_and_reports_progress():
    reports = []
    results = map_in_threads(abs, [-3, 1, -2], lambda *report: reports.append(report), threads=2)
    assert results == [3, 1, 2]
    assert reports == [(1, 3), (2, 3), (3, 3)]
