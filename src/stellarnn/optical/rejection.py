"""Identify the batches that make the grouping of optical spectra fail."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from ..model.predictor import RejectedInputError
from ..spectra.container import Spectra
from .grouping import group_by_config
from .spectrograph_config import Resolution


def find_rejection_reasons(
    batches: Sequence[Spectra], resolution: Resolution | None, calibration_error: float | None
) -> dict[int, str]:
    """Return a message by index for the bad ones of `batches`, for which `group_by_config` raises.

    A batch is bad if it fails alone. If none does, one is bad that fails with those before it.
    """

    def find_error(selected_batches: Sequence[Spectra]) -> str:
        try:
            group_by_config(selected_batches, resolution, calibration_error)
        except ValueError as error:
            return str(error)
        return ""

    reasons = {
        index: reason for index, batch in enumerate(batches) if (reason := find_error([batch]))
    }
    if reasons:
        return reasons
    index = bisect_left(
        range(len(batches) - 1), True, key=lambda last: bool(find_error(batches[: last + 1]))
    )
    return {index: find_error(batches[: index + 1])}


def make_rejection_error(
    batches: Sequence[Spectra], reasons_by_index: Mapping[int, str]
) -> RejectedInputError:
    """Return an error whose message names the first rejected one of several `batches`."""
    index, message = next(iter(reasons_by_index.items()))
    if len(batches) > 1:
        meta = batches[index].meta
        has_file = "file" in meta.colnames and len(meta) > 0
        subject = meta["file"][0] if has_file else f"spectra[{index}]"
        message = f"{subject}: {message}"
    return RejectedInputError(message, reasons_by_index)
