import numpy as np

from stellarnn.papers.iras import figures


def test_plot_accuracy_by_class_omits_untested_classes():
    confusion = np.zeros((17, 17), int)
    confusion[3, [3, 12]] = 4, 1
    figure = figures.plot_accuracy_by_class(confusion, confusion)
    assert [ax.get_title() for ax in figure.axes] == ["Class 3: 4 of 5"]


def test_plot_network_diagram_labels_layer_sizes():
    [ax] = figures.plot_network_diagram().axes
    assert [text.get_text().split()[0] for text in ax.texts] == ["93", "16", "16", "17"]
