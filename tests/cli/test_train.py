from pathlib import Path

import pytest
from astropy.table import Table
from support import make_toy_spectra, read_table, write_calspec

import stellarnn as snn


def test_train_from_files_and_labels_then_predict(run_cli):
    stars = make_toy_spectra(120)
    Path("stars").mkdir()
    file_names = [f"{row}.fits" for row in range(len(stars))]
    for row, file_name in enumerate(file_names):
        angstrom = stars.grid.nm * 10 + row / 100  # each file has a different grid
        write_calspec(f"stars/{file_name}", angstrom, stars.flux.value[row], f"star {row}")
    labels = {"file": file_names, "Teff": stars.meta["slope"], "logg": stars.meta["depth"]}
    Table(labels).write("labels.csv")
    model = "<b>.fits"
    command = "train", "stars", "--targets", "teff", "logg", "--labels", "labels.csv", "-o", model

    assert "--grid" in run_cli(*command)[2][0]
    status, stdout, _ = run_cli(*command, "--grid", 410, 790, 10, "--report", "report.html")
    assert status == 0
    assert "Trained on 9" in stdout
    page = Path("report.html").read_text()
    assert "Kiel" in page
    assert "<b>" not in page

    assert run_cli("predict", model, "stars/7.fits", "-o", "out.ecsv")[0] == 0
    assert read_table("out.ecsv")["teff"][0] == pytest.approx(stars.meta["slope"][7], abs=0.15)
    assert "is an input" in run_cli("predict", model, "stars", "-o", model, "--overwrite")[2][0]


def test_train_classifier_writes_report(run_cli):
    make_toy_spectra(200).write("a.parquet")
    options = "--epochs", 20, "-o", "model.fits", "--report", "report.html"
    assert "right class" in run_cli("train", "--targets", "kind", "a.parquet", *options)[1]
    assert "stated probability" in Path("report.html").read_text()


def test_train_column_type_decides_task(run_cli):
    stars = make_toy_spectra(200)
    stars.meta["label"] = stars.meta["slope"]
    stars.meta["sort"] = "dwarf"
    stars.write("in.fits")
    command = "train", "in.fits", "--epochs", 2, "-o", "model.fits"

    status, _, errors = run_cli(*command, "--targets", "sort", "--task", "regress")
    assert (status, len(errors)) == (2, 1)
    assert run_cli(*command, "--targets", "label", "--report", "report.html")[0] == 0
    assert "Mean absolute error" in Path("report.html").read_text()


def test_train_accepts_any_target_name(run_cli):
    stars = make_toy_spectra(60)
    stars.meta.rename_column("depth", "[Fe/H]")
    stars.write("a.fits")
    options = "-o", "model.fits", "--epochs", 2
    assert run_cli("train", "--targets", "slope", "[Fe/H]", "a.fits", *options)[0] == 0
    assert [target.name for target in snn.load("model.fits").targets] == ["slope", "[Fe/H]"]
    for suffix in ("tbl", "fits", "vot", "csv", "parquet"):
        assert run_cli("predict", "model.fits", "a.fits", "-o", f"out.{suffix}") == (0, "", [])
        assert sum("Fe" in name for name in read_table(f"out.{suffix}").colnames) == 2
