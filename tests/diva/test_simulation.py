import pytest
from numpy.testing import assert_array_equal

from stellarnn import diva
from stellarnn.diva.simulation import Simulation


def test_simulation_batches_match_single_call(tmp_path, select_dwarfs):
    stars = select_dwarfs(5000, 6000, 7000)
    simulation = Simulation(images=False, instrument=diva.Instrument(), frames=4, options={})
    simulation.add(stars[:1])
    simulation.add(stars[1:])
    simulation.write(tmp_path / "a.fits", overwrite=False)

    expected = diva.observe(stars, frames=4).dispi
    assert_array_equal(diva.Observations.read(tmp_path / "a.fits").dispi, expected)
    electrons = [star.electrons for star in simulation.summarize()]
    assert electrons == pytest.approx(expected.sum(axis=1))
