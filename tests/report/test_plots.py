import numpy as np
import pytest

from stellarnn.report.plots import create_panels, plot_confusion_matrix, save_figure, set_log_scale


def test_set_log_scale_changes_one_axis():
    _, [[ax]] = create_panels(1, 1, (2, 2))
    ax.plot([1, 10], [1, 10])
    set_log_scale(ax.yaxis)
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "log")


def test_plot_confusion_matrix_annotates_nonzero_cells():
    figure = plot_confusion_matrix({"": np.array([[3, 0], [1, 2]])}, ["a", "b"])
    assert [text.get_text() for text in figure.axes[0].texts] == ["3", "1", "2"]


def test_save_figure_unknown_suffix_raises(tmp_path):
    figure, _ = create_panels(1, 1, (2, 2))
    with pytest.raises(ValueError, match="must end in"):
        save_figure(figure, tmp_path / "plot.doc")
