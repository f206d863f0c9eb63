import pytest

from stellarnn.batch.problems import Problem, ProblemLog, Severity


@pytest.mark.parametrize(
    ("path", "text", "expected_path", "expected_line"),
    [
        ("a.csv", "a.csv: line 72 has 3 values: too few", "a.csv", 72),
        ("a (1).zip", "a (1).zip/b.fits: damaged", "a (1).zip/b.fits", None),
    ],
)
def test_from_reader_splits_path_and_line(path, text, expected_path, expected_line):
    problem = Problem.from_reader(path, ValueError(text))
    assert problem.path == expected_path
    assert problem.line == expected_line
    assert str(problem) == text


def test_log_error_in_consecutive_chunks_recorded_once():
    recorded = []
    log = ProblemLog(recorded.append)
    error = Problem.from_message("a.fits", "no column dec")
    skipped = Problem("b.docx", None, Severity.SKIPPED, "unknown suffix")
    for chunk_problems in ([error, error], [], [error], [skipped]):
        log.add_problems(chunk_problems)
    assert recorded == [error, skipped]
    assert log.counts == {Severity.ERROR: 1, Severity.SKIPPED: 1}
