import pytest
from astropy.table import Table

from stellarnn import diva
from stellarnn.diva.plots import plot_forecast, plot_observations


@pytest.mark.parametrize(("uv", "panel_count"), [(True, 2), (False, 1)])
def test_plot_observations_shows_first_six_stars(library, uv, panel_count):
    names = [f"star {index}" for index in range(8)]
    figure = plot_observations(diva.observe(library[:8], uv=uv), names)
    assert len(figure.axes) == panel_count
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == names[:6]


def test_plot_forecast_single_magnitude_shows_bayes_marker():
    table = Table(
        rows=[("instrument", "DIVA"), ("diva", "DIVA"), ("bayes", "DIVA"), ("prior", "none")],
        names=("method", "instrument"),
        meta={"band": "V"},
    )
    table["range"] = "L3"
    for column in ("v_mag", "snr", "teff", "logg", "mh", "ebv"):
        table[column] = [1.0] * len(table)

    snr_ax = plot_forecast(table).axes[0]

    markers = {line.get_label(): line.get_marker() for line in snr_ax.lines}
    assert markers == {"DIVA": "o", "Bayes limit of DIVA": "x"}
