"""Label columns become targets or classes, and mistakes in them are reported by name."""

import numpy as np
import pytest
from astropy.table import Table
from support import make_toy_spectra

import stellarnn as snn
from stellarnn.training.labels import get_atmospheric_labels, get_model_error_floors, parse_labels

TEFF = np.random.default_rng(0).uniform(3500, 7000, 200)
METALLICITY = TEFF / 1500 - 4.2


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        ("age", {}, "no label 'age', only: slope, depth"),
        ("number", {}, 'give task="regress" or task="classify"'),
        (["slope", "kind"], {}, "mixes numbers and classes"),
        (["slope", "slope"], {}, "each once"),
        ("kind", {"task": "regress"}, "real numbers"),
        ("slope", {"task": "cluster"}, "task must be"),
        ("rare", {}, "needs 20 stars with a rare, but has 5"),
    ],
)
def test_train_invalid_targets_raises(targets, options, message):
    stars = make_toy_spectra(50)
    stars.meta["number"] = range(50)
    stars.meta["rare"] = [1.0] * 5 + [np.nan] * 45
    with pytest.raises((ValueError, TypeError), match=message):
        snn.train(stars, targets, **options)


@pytest.mark.parametrize("marker", [-9999, -99.99, 999])
def test_train_missing_value_marker_raises(marker):
    stars = make_toy_spectra(50)
    stars.meta["depth"][[3, 9]] = marker
    with pytest.raises(ValueError, match=f"depth holds {marker}"):
        snn.train(stars, "depth")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.r_[-9999, -9999.99, TEFF[2:]], "holds -9999"),
        (np.r_[0, TEFF[1:]], "holds 0,"),
        (np.r_[[9.999] * 3, METALLICITY[3:]], "holds 9.999"),
        (np.r_[9.999, METALLICITY[1:]], "holds 9.999"),
        (np.r_[-32768, METALLICITY[1:]], "holds -32768"),
        (np.r_[-100, METALLICITY[1:]], "holds -100"),
        (np.r_[-1, TEFF[1:].round(-3)], "holds -1,"),
        ([f"{round(teff, -3):.0f} K" for teff in TEFF], "numbers as text"),
        ([f"{teff:.0f} +/- 50" for teff in TEFF], "numbers as text"),
        ([f"{teff:.0f}:" for teff in TEFF], "numbers as text"),
        ([f"{teff:,.1f}" for teff in TEFF], "numbers as text"),
        ([f"{teff:.0f} K" for teff in TEFF], "numbers as text"),
        (np.full(200, 5000.0), "5000 for every star"),
    ],
)
def test_train_invalid_label_values_raises(labels, message):
    stars = make_toy_spectra(200)
    stars.meta["label"] = labels
    with pytest.raises(ValueError, match=message):
        snn.train(stars, "label")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": "depth", "inputs": "hint"}, "hint holds -9999"),
        ({"targets": "group", "task": "classify"}, "group holds -9999"),
        ({"targets": ["depth", "depth_low"]}, "depth_low cannot be a target"),
    ],
)
def test_train_invalid_column_named_in_error(options, message):
    stars = make_toy_spectra(200)
    stars.meta["hint"] = np.r_[-9999, TEFF[1:]]
    stars.meta["depth_low"] = stars.meta["hint"]
    stars.meta["group"] = np.r_[-9999, np.arange(199) % 3]
    with pytest.raises(ValueError, match=message):
        snn.train(stars, **options)


def test_train_range_below_float32_precision_raises():
    stars = make_toy_spectra(100)
    stars.meta["date"] = 2459000 + np.linspace(0, 0.1, 100)
    with pytest.raises(ValueError, match="subtract a constant"):
        snn.train(stars, "date")


def test_parse_labels_none_missing_and_grid_nodes_kept():
    meta = Table({"teff": np.array([None, *TEFF[1:]]), "mh": np.resize([-1, 0, 0.1, 0.2], 200)})
    assert parse_labels(meta, ["teff", "mh"], None).weight.sum() == 399


def test_parse_labels_known_names_determine_target_properties():
    meta = Table({"Teff": TEFF, "AV": np.linspace(0, 1, 200)})
    teff, extinction = targets = parse_labels(meta, ["Teff", "AV"], None).outputs
    assert extinction.is_non_negative
    assert not teff.is_non_negative
    floors = get_model_error_floors(targets)
    assert list(floors) == ["Teff"]
    assert floors["Teff"].is_relative


def test_train_balanced_class_weight_raises_rare_recall():
    def make_labelled_stars(count, seed):
        stars = make_toy_spectra(count, seed, noise=0.05)
        stars.meta["kind"] = np.where(stars.meta["depth"] > 0.595, "deep", "usual")
        return stars

    def compute_recalls(class_weight):
        stars = make_labelled_stars(2000, 0)
        model = snn.train(stars, "kind", members=1, epochs=30, class_weight=class_weight)
        return model.evaluate(make_labelled_stars(10_000, 1))["recall"]

    unweighted_rare_recall = compute_recalls(None)[0]
    assert compute_recalls("balanced").min() > max(0.5, unweighted_rare_recall + 0.25)


def read_open_labels(faults_directory, name):
    path = faults_directory / "open" / name
    source_ids = Table.read(path)["source_id"]
    stars = make_toy_spectra(len(source_ids))
    stars.meta = Table({"source_id": source_ids})
    return snn.with_labels(stars, path)


def test_train_numbers_with_different_notes_raises(faults_directory):
    stars = read_open_labels(faults_directory, "labels-suffixes.csv")
    with pytest.raises(ValueError, match="temperature holds numbers as text"):
        snn.train(stars, "temperature")


def test_parse_labels_missing_markers_in_file_gives_two_classes(faults_directory):
    stars = read_open_labels(faults_directory, "labels-missing-markers.csv")
    labels = parse_labels(stars.meta, ["kind"], None)
    assert labels.outputs.labels == ("cool", "hot")
    assert labels.weight.sum() == 70


@pytest.mark.parametrize("dtype", [str, bytes, object, "T"])
def test_parse_labels_missing_markers_in_memory_gives_two_classes(dtype):
    cells = np.array(["cool", "hot", "??", "---", " NA", None, np.nan] * 20, object).astype(dtype)
    labels = parse_labels(Table({"kind": cells}), ["kind"], None)
    assert labels.outputs.labels == ("cool", "hot")
    assert labels.weight.sum() == 40


@pytest.mark.parametrize("word", ["unknown", "none"])
def test_parse_labels_ambiguous_class_requires_task(word):
    meta = Table({"kind": ["cool", "hot", word] * 20})
    with pytest.raises(ValueError, match=f"kind holds '{word}', which could be a class or"):
        parse_labels(meta, ["kind"], None)
    assert word in parse_labels(meta, ["kind"], "classify").outputs.labels


def test_train_and_evaluate_infinite_error_ignore_label(faults_directory):
    stars = read_open_labels(faults_directory, "labels-infinite-error.csv")
    model = snn.train(stars, "temperature", members=1, epochs=1)
    assert model.targets[0].low > 0
    assert model.evaluate(stars)["count"][0] == 92
    stars.meta["temperature_error"][0] = 50
    with pytest.raises(ValueError, match="temperature holds -9999"):
        snn.train(stars, "temperature")
    with pytest.raises(ValueError, match="temperature holds -9999"):
        model.evaluate(stars)


def test_get_atmospheric_labels_infinite_error_returns_nan():
    meta = Table({"teff": [99999, 5000], "teff_error": [np.inf, 50]})
    np.testing.assert_array_equal(get_atmospheric_labels(meta, 2)[:, 0], [np.nan, 5000])
