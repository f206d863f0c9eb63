"""The callback through which long jobs report their progress."""

from collections.abc import Callable

# Called with the number of completed steps and the total number of steps.
type Progress = Callable[[float, float], object]


def ignore_progress(completed: float, total: float) -> None:
    """Discard a progress report. This is the default callback."""


def scale_progress(progress: Progress, start: float, stop: float) -> Progress:
    """Return the callback for a stage that covers the fractions `start` to `stop` of a job."""

    def report_stage_progress(completed: float, total: float) -> object:
        return progress(start + (stop - start) * completed / total, 1)

    return report_stage_progress
