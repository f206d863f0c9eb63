"""The Bayes limit: the posterior of each star, given the prior that the star was drawn from.

No estimator has a lower mean absolute error than the posterior's median. The posterior is sampled
by differential-evolution MCMC (ter Braak 2006), from prior draws that fit the star. Unlike a sum
over the grid, this is accurate even where the posterior is far narrower than a grid cell.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..._utils.validation import Array
from ...spectra.atmospheres import Atmospheres, Cells
from ..features import EBV_COLUMN, LOG_TEFF_COLUMN, PARAMETERS
from ..observations import Observations
from ..protocol import EBV_STEPS, get_label_ranges
from .binning import Binning
from .likelihood import compute_log_likelihood, compute_paired_log_likelihood

_MAX_EBV = max(EBV_STEPS)
_MAX_REJECTION_ROUNDS = 100

_INITIAL_DRAW_COUNT = 20_000
_HALF_WALKER_COUNT = 10
_WALKER_COUNT = 2 * _HALF_WALKER_COUNT
_BURN_IN_STEPS = 120
_SAMPLING_STEPS = 120
# Steps are scaled log-uniformly in this range, to suit both curved valleys and separate modes.
_LOG_STEP_SCALE_RANGE = (-0.9, 0.1)
_STEPS_PER_RESET = 4
# A walker is reset if its log posterior is this far below the best walker's. In four dimensions,
# under 1% of true samples are.
_MAX_LOG_POSTERIOR_DEFICIT = 7


@dataclass(frozen=True)
class RangePrior:
    """The library's distribution of labels within one Teff range, with a uniform E(B-V)."""

    atmospheres: Atmospheres
    range_index: int

    def draw(self, star_count: int, rng: Generator) -> Array:
        """Return the labels of random stars, with shape (`star_count`, 4)."""
        log_teff = self.atmospheres.labels[:, LOG_TEFF_COLUMN]
        log_teff_in_range = log_teff[self._is_in_range(self.atmospheres.labels)]

        # The cells of the adjacent nodes extend into the range, so draw around those nodes too, and
        # reject the stars that fall outside.
        node_below = log_teff[log_teff < log_teff_in_range.min()].max(initial=0)
        node_above = log_teff[log_teff > log_teff_in_range.max()].min(initial=np.inf)
        is_candidate = (log_teff >= node_below) & (log_teff <= node_above)
        accepted = np.empty((0, 3))
        for _ in range(_MAX_REJECTION_ROUNDS):
            proposals = self.atmospheres.draw_stars(star_count, rng, is_candidate)
            accepted = np.vstack([accepted, proposals[self._is_in_range(proposals)]])
            if len(accepted) >= star_count:
                ebv = rng.uniform(0, _MAX_EBV, star_count)
                return np.column_stack([accepted[:star_count], ebv])
        teff = 10 ** log_teff_in_range[0]
        raise ValueError(f"the library cannot be interpolated near {teff:.0f} K")

    def find_cells(self, labels: Array) -> Cells:
        """Return the grid cells of `labels` (n_stars, 4), with a density of 0 outside the prior."""
        cells = self.atmospheres.find_cells(labels)
        ebv = labels[:, EBV_COLUMN]
        is_supported = (ebv >= 0) & (ebv <= _MAX_EBV) & self._is_in_range(labels)
        return cells._replace(density=np.where(is_supported, cells.density, 0))

    def _is_in_range(self, labels: Array) -> Array:
        return get_label_ranges(labels) == self.range_index


def sample_posterior(
    prior: RangePrior, observations: Observations, binning: Binning, rng: Generator, band: str = "V"
) -> Array:
    """Return samples from the posterior of each star, with shape (n_stars, n_samples, 4).

    The library of `prior` must cover `band`, the reference band of the magnitudes.
    """
    posterior = _Posterior(prior, observations, binning, band)
    walkers = _Walkers(posterior, rng)
    for step in range(1, _BURN_IN_STEPS + 1):
        walkers.advance()
        if step % _STEPS_PER_RESET == 0:
            walkers.reset_worst()

    samples = []
    for _ in range(_SAMPLING_STEPS):
        walkers.advance()
        samples.append(walkers.positions.copy())
    return np.concatenate(samples, axis=1)


class _Posterior:
    """The unnormalised posterior density of the labels of each observed star."""

    def __init__(
        self, prior: RangePrior, observations: Observations, binning: Binning, band: str
    ) -> None:
        self._prior = prior
        self._binning = binning
        self._band = band
        self._counts, self._weights = binning.bin_observations(observations)

    def draw_initial_positions(self, rng: Generator) -> Array:
        """Return prior draws that are resampled by likelihood, as (n_stars, n_walkers, 4)."""
        draws = self._prior.draw(_INITIAL_DRAW_COUNT, rng)
        templates, _ = self._render_templates(draws)
        scores = compute_log_likelihood(self._counts, self._weights, templates)
        # The largest values after adding Gumbel noise are a weighted sample without replacement.
        scores += rng.gumbel(size=_INITIAL_DRAW_COUNT)
        best_indices = np.argpartition(scores, -_WALKER_COUNT, axis=1)[:, -_WALKER_COUNT:]
        return draws[best_indices]

    def compute_log_density(self, positions: Array) -> Array:
        """Return the log posterior at `positions`, which has shape (n_stars, n_walkers, 4)."""
        star_count, walker_count, _ = positions.shape
        templates, log_prior = self._render_templates(positions.reshape(-1, len(PARAMETERS)))
        templates = templates.reshape(star_count, walker_count, -1)
        log_likelihood = compute_paired_log_likelihood(self._counts, self._weights, templates)
        return log_likelihood + log_prior.reshape(star_count, walker_count)

    def _render_templates(self, labels: Array) -> tuple[Array, Array]:
        """Return the noiseless counts and the log prior of each row of `labels`.

        Outside the prior's support, the counts are 0 and the log prior is -inf.
        """
        cells = self._prior.find_cells(labels)
        supported_rows = np.flatnonzero(cells.density)
        supported_cells = Cells(*(field[supported_rows] for field in cells))
        spectra = self._prior.atmospheres.blend_models(supported_cells, threads=1)
        ebv = labels[supported_rows, EBV_COLUMN]
        supported_templates = self._binning.render_templates(spectra, ebv, self._band)

        # The templates always include the bands, which the observations may lack.
        value_count = self._counts.shape[1]
        templates = np.zeros((len(labels), value_count), np.float32)
        templates[supported_rows] = supported_templates[:, :value_count]
        log_prior = np.full(len(labels), -np.inf)
        log_prior[supported_rows] = np.log(supported_cells.density)
        return templates, log_prior


class _Walkers:
    """An independent ensemble of MCMC walkers for each star.

    Attributes
    ----------
    positions : ndarray, shape (n_stars, n_walkers, 4)
    """

    def __init__(self, posterior: _Posterior, rng: Generator) -> None:
        self._posterior = posterior
        self._rng = rng
        self.positions = posterior.draw_initial_positions(rng)
        self._log_density = posterior.compute_log_density(self.positions)
        self._star_indices = np.arange(len(self.positions))[:, None]

    def advance(self) -> None:
        """Take one Metropolis step with each half of the walkers, while the other half is fixed."""
        first_half = slice(None, _HALF_WALKER_COUNT)
        second_half = slice(_HALF_WALKER_COUNT, None)
        self._move(first_half, fixed=second_half)
        self._move(second_half, fixed=first_half)

    def reset_worst(self) -> None:
        """Move each star's worst walker onto one of the better half, if it is stuck far below."""
        stars = self._star_indices
        ranking = np.argsort(self._log_density, axis=1)
        worst = ranking[:, :1]
        best = ranking[:, -1:]
        donor = ranking[:, [self._rng.integers(_HALF_WALKER_COUNT, _WALKER_COUNT)]]
        threshold = self._log_density[stars, best] - _MAX_LOG_POSTERIOR_DEFICIT
        source = np.where(self._log_density[stars, worst] < threshold, donor, worst)
        self.positions[stars, worst] = self.positions[stars, source]
        self._log_density[stars, worst] = self._log_density[stars, source]

    def _move(self, moving: slice, fixed: slice) -> None:
        """Propose a step for each `moving` walker along the difference of two `fixed` walkers."""
        rng = self._rng
        stars = self._star_indices
        shape = (len(stars), _HALF_WALKER_COUNT)
        first = rng.integers(_HALF_WALKER_COUNT, size=shape)
        second = (first + rng.integers(1, _HALF_WALKER_COUNT, shape)) % _HALF_WALKER_COUNT
        fixed_positions = self.positions[:, fixed]
        direction = fixed_positions[stars, first] - fixed_positions[stars, second]
        step_scale = 10 ** rng.uniform(*_LOG_STEP_SCALE_RANGE, shape)

        # These are views, so the assignments below update the walkers.
        positions = self.positions[:, moving]
        log_density = self._log_density[:, moving]
        proposals = positions + step_scale[..., None] * direction
        proposal_log_density = self._posterior.compute_log_density(proposals)
        log_uniform = -rng.exponential(size=shape)
        is_accepted = proposal_log_density - log_density > log_uniform
        positions[is_accepted] = proposals[is_accepted]
        log_density[is_accepted] = proposal_log_density[is_accepted]
