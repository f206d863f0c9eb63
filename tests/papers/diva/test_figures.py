from stellarnn.papers.diva import figures


def test_plot_dispersion_shows_each_order_and_window():
    [ax] = figures.plot_dispersion().axes
    _, labels = ax.get_legend_handles_labels()
    assert labels == ["Order 1", "Order 2", "Order 3", "Window"]
