"""Training by Adam with a warm-up and a cosine decay of the learning rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from threading import Event

import numpy as np

from .._utils.progress import Progress
from .._utils.validation import check_integer, check_number
from .datasets import CLASSIFYING_LOSSES, Examples
from .member_pool import open_member_pool
from .network import FitResult, Network

_WARM_UP_FRACTION = 0.04  # of the epochs
_GRADIENT_CLIP = 2  # as `clip` in `Network.fit`
# An epoch whose loss rises by more than this per target is rolled back, and the learning rate of
# that network is multiplied by _BACKOFF_FACTOR.
_MAX_LOSS_INCREASE = 0.5
_BACKOFF_FACTOR = 0.7


@dataclass(frozen=True)
class Schedule:
    """The training schedule of `Committee.anneal`.

    The learning rate rises linearly over the first 4% of the epochs, and falls to 0 along a cosine.

    Parameters
    ----------
    epochs : int
        The number of passes over the data, at least 1.
    learning_rate : float, default 0.01
        The peak learning rate of Adam.
    batch_size : int, default 128
        The number of rows in each step.
    shrinkage : float, default 3
        The strength of the decoupled weight decay (Loshchilov and Hutter 2019). Over the whole run,
        a weight with a gradient of 0 shrinks by a factor of ``exp(-shrinkage)``.

    Raises
    ------
    ValueError
        If ``epochs`` is less than 1, or ``shrinkage`` is negative.
    """

    epochs: int
    learning_rate: float = 0.01
    batch_size: int = 128
    shrinkage: float = 3

    def __post_init__(self) -> None:
        check_integer("epochs", self.epochs, 1)
        check_number("shrinkage", self.shrinkage, 0)

    def compute_rate_factor(self, epoch: int) -> float:
        """Return the learning rate of an epoch as a fraction of ``learning_rate``.

        Parameters
        ----------
        epoch : int
            The index of the epoch, from 0 to ``epochs - 1``.

        Returns
        -------
        float
            A factor between 0 and 1.
        """
        warm_up_factor = min((epoch + 1) / (_WARM_UP_FRACTION * self.epochs + 1), 1)
        return warm_up_factor * (1 + math.cos(math.pi * epoch / self.epochs)) / 2


def anneal_networks(
    networks: list[Network],
    get_examples: Callable[[int], Examples],
    schedule: Schedule,
    *,
    validation: Examples | None,
    threads: int | None,
    progress: Progress,
) -> list[FitResult]:
    """Train `networks` in place, all on ``get_examples(epoch)`` in each epoch.

    With `validation`, each network keeps the weights of its best epoch, and stops early once it has
    not improved for half of the epochs. Otherwise, it keeps those of its last accepted epoch.
    """
    stop = Event()
    trainers = [_MemberTrainer(network, schedule, validation, stop) for network in networks]
    with open_member_pool(networks, threads, stop) as map_in_pool:
        for epoch in range(schedule.epochs):
            train = partial(_MemberTrainer.train_epoch, epoch=epoch, examples=get_examples(epoch))
            list(map_in_pool(train, trainers))  # `list` waits for all members
            progress(epoch + 1, schedule.epochs)
    return [trainer.finish() for trainer in trainers]


class _MemberTrainer:
    """The state of the training of one network, from one epoch to the next."""

    def __init__(
        self, network: Network, schedule: Schedule, validation: Examples | None, stop: Event
    ) -> None:
        self._network = network
        self._schedule = schedule
        self._validation = validation
        self._stop = stop
        self._losses: list[float] = []  # of the accepted epochs
        self._rollback_weights = network.weights  # at the start of the last accepted epoch
        self._backoff = 1.0  # the factor by which rollbacks have lowered the learning rate
        self._best_score = math.inf
        self._best_epoch = 0
        self._best_weights = network.weights
        self._has_stopped_early = False

    def train_epoch(self, epoch: int, examples: Examples) -> None:
        """Train for one epoch on `examples`, and roll it back if the loss jumps."""
        if self._has_stopped_early:
            return
        rate_factor = self._schedule.compute_rate_factor(epoch)
        self._apply_weight_decay(rate_factor)
        initial_weights = self._network.weights  # `fit` replaces the array, and leaves this one
        loss = self._run_adam(examples, rate_factor)

        previous_loss = self._losses[-1] if self._losses else math.inf
        target_count = examples.Y.shape[1]
        if loss < previous_loss + _MAX_LOSS_INCREASE * target_count:
            self._losses.append(loss)
            self._rollback_weights = initial_weights
            self._update_best(epoch)
        else:
            self._network.weights = self._rollback_weights
            self._backoff *= _BACKOFF_FACTOR

    def finish(self) -> FitResult:
        """Restore the best weights, and return the losses and the reason for stopping."""
        self._network.weights = self._best_weights
        reason = "early_stopping" if self._has_stopped_early else "max_iter"
        return FitResult(np.array(self._losses), reason)

    def _apply_weight_decay(self, rate_factor: float) -> None:
        # The mean of `rate_factor` is about 1/2, so the exponents add up to -shrinkage. The weights
        # are changed in place, because assigning them would reset the state of Adam.
        exponent = -2 * self._schedule.shrinkage * rate_factor / self._schedule.epochs
        self._network.weights[:] *= math.exp(exponent)

    def _run_adam(self, examples: Examples, rate_factor: float) -> float:
        """Run one epoch of Adam and return its loss, which is infinite if it did not complete."""
        result = self._network.fit(
            examples.X,
            examples.Y,
            method="adam",
            max_iter=1,
            weight=examples.weight,
            variance=examples.variance,
            learning_rate=self._schedule.learning_rate * rate_factor * self._backoff,
            clip=_GRADIENT_CLIP,
            batch_size=self._schedule.batch_size,
            stop=self._stop,
        )
        return float(result.history[0]) if len(result.history) else math.inf

    def _update_best(self, epoch: int) -> None:
        """Keep the current weights if they are the best so far, or else consider stopping early."""
        if self._validation is None:
            score = float(-epoch)  # a later epoch is always better
        else:
            score = _compute_validation_score(self._network, self._validation)
        if score < self._best_score:
            self._best_score = score
            self._best_epoch = epoch
            self._best_weights = self._network.weights.copy()
        elif epoch - self._best_epoch > self._schedule.epochs / 2:
            self._has_stopped_early = True


def _compute_validation_score(network: Network, examples: Examples) -> float:
    """Return the loss of a classifier, or else the weighted sum of the absolute errors.

    The predicted variances are ignored, because they are calibrated after training.
    """
    if network.loss in CLASSIFYING_LOSSES:
        loss, _gradient = network.loss_and_gradient(examples.X, examples.Y, examples.weight)
        return loss
    target_count = examples.Y.shape[1]
    absolute_errors = np.abs(network.predict(examples.X)[:, :target_count] - examples.Y)
    if examples.weight is not None:
        absolute_errors = absolute_errors * examples.weight
    return float(np.sum(absolute_errors, dtype=np.float64))
