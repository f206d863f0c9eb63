def test_train_other_instrument_enables_estimate(run_cli):
    run_cli("diva", "simulate", "--teff", 6000, "--instrument", "prism", "-o", "observed.fits")
    assert "diva.train" in run_cli("diva", "estimate", "observed.fits")[2][0]
    options = "--instrument", "prism", "--effort", 0.005, "-o", "model.fits"
    assert run_cli("diva", "train", *options)[0] == 0
    _, stdout, _ = run_cli("diva", "estimate", "observed.fits", "--model", "model.fits")
    assert stdout.count("±") == 4
