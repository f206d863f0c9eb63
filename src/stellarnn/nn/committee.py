"""`Committee`: an ensemble of networks that are trained from different initial weights."""

from collections.abc import Callable, Iterable
from functools import partial
from threading import Event
from typing import Any, Literal, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from .._core.net.ensemble import predict_ensemble
from .._core.net.layers import ACTIVATIONS, LOSSES
from .._core.net.mlp import Mlp
from .._utils.progress import Progress, ignore_progress
from .._utils.threads import check_threads, choose_thread_count
from .._utils.validation import (
    Array,
    as_contiguous,
    check_choice,
    check_integer,
    check_matrix,
    check_number,
    check_seed,
    require_finite,
)
from .annealing import Schedule, anneal_networks
from .datasets import (
    CLASSIFYING_LOSSES,
    VARIANCE_LOSSES,
    Examples,
    ExampleTuple,
    check_examples,
    check_validation,
)
from .member_pool import open_member_pool
from .network import PRECISIONS, FitResult, Network
from .scaling import Scaling

_MAX_MEMBERS = 1000
_ROWS_PER_CHUNK = 8192  # `predict` scales this many rows at a time, which bounds its memory
_MAX_SCALED_VARIANCE = 1e30  # keeps a standardised label variance within the range of float32


class _ExampleScaler(NamedTuple):
    """The scalings of the inputs and of the labels, both fitted to the first training examples."""

    x_scaling: Scaling
    y_scaling: Scaling

    @property
    def input_count(self) -> int:
        return len(self.x_scaling.scale)

    @property
    def target_count(self) -> int:
        return len(self.y_scaling.scale)

    def apply(self, examples: Examples) -> Examples:
        """Return `examples` with standardised inputs, labels and label variances."""
        variance = examples.variance
        if variance is not None:
            # Dividing twice avoids an overflow or underflow of the squared divisor.
            divisor = self.y_scaling.divisor
            variance = (variance / divisor / divisor).clip(0, _MAX_SCALED_VARIANCE)
        X = self.x_scaling.apply(examples.X)
        Y = self.y_scaling.apply(examples.Y)
        return Examples(X, Y, examples.weight, variance)


class Committee:
    """An ensemble of networks that standardises its data, and averages the members' outputs.

    Parameters
    ----------
    hidden : iterable of int, default (7, 7)
        The widths of the hidden layers.
    members : int, default 3
        The number of networks, from 1 to 1000.
    activation : {"tanh", "sigmoid", "elu"}, default "tanh"
        The activation function of the hidden layers.
    loss : {"squared", "gaussian", "laplace", "cross_entropy", "partial_label"}, default "squared"
        The loss function, as in `stellarnn.Network`.
    decay : float, default 0
        The weight decay, as in `stellarnn.Network`.
    seed : int, default 0
        The seed from which the members' seeds are derived.
    threads : int, optional
        The maximum number of threads. By default, all cores may be used.
    scale_inputs : bool, default True
        Whether to scale each input to a mean of 0 and a standard deviation of 1.
    precision : {"float32", "bfloat16"}, default "float32"
        The precision of the products, as in `stellarnn.Network`.

    Attributes
    ----------
    networks : list of stellarnn.Network
        The trained members, which take and return standardised values. Empty before training.
    results : list of tuple
        For each member, the ``(history, reason)`` of its training, as from `stellarnn.Network.fit`.

    Raises
    ------
    TypeError
        If an argument has the wrong type.
    ValueError
        If an argument is out of range.
    """

    # The names of the instance attributes are stored in users' pickles, so they cannot change.
    precision = "float32"  # the default for a pickle that lacks this attribute

    def __init__(
        self,
        hidden: Iterable[int] = (7, 7),
        members: int = 3,
        activation: str = "tanh",
        loss: str = "squared",
        decay: float = 0,
        seed: int = 0,
        threads: int | None = None,
        scale_inputs: bool = True,
        precision: str = "float32",
    ) -> None:
        if not isinstance(hidden, Iterable):
            raise TypeError(f"hidden must be a list of widths, such as [7, 7], not {hidden!r}")
        self.hidden = tuple(check_integer("a layer's width", width, 1) for width in hidden)
        self.members = check_integer("members", members, 1, _MAX_MEMBERS)
        self.activation = check_choice("activation", activation, ACTIVATIONS)
        self.loss = check_choice("loss", loss, LOSSES)
        self.decay = check_number("decay", decay, 0)
        self.seed = check_seed(seed)
        self.threads = check_threads(threads)
        self.scale_inputs = scale_inputs
        self.precision = check_choice("precision", precision, PRECISIONS)
        self.networks: list[Network] = []
        self.results: list[FitResult] = []

    def fit(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        method: str = "cg",
        max_iter: int = 1000,
        *,
        weight: ArrayLike | None = None,
        variance: ArrayLike | None = None,
        validation: ExampleTuple | None = None,
        callback: Callable[[int, int, float], object] | None = None,
        **options: Any,
    ) -> Self:
        """Train new members, which replace any existing ones.

        Parameters
        ----------
        X : array_like of shape (rows, inputs)
            The inputs, as plain numbers on any scale.
        Y : array_like of shape (rows,) or (rows, targets)
            The labels, as plain numbers on any scale.
        method : {"cg", "backprop", "adam"}, default "cg"
            The optimiser, as in `stellarnn.Network.fit`.
        max_iter : int, default 1000
            The maximum number of iterations for each member.
        weight : array_like of shape (rows,) or (rows, targets), optional
            The weight of each label. A label of weight 0 is missing, and may be NaN.
        variance : array_like of shape (rows,) or (rows, targets), optional
            The variance of each label, in the squared units of ``Y``.
        validation : tuple, optional
            ``(X, Y)``, optionally followed by ``weight`` and ``variance``, for early stopping.
        callback : callable, optional
            Called as ``callback(member, iteration, loss)`` after each iteration. Returning True
            stops the training of that member.
        **options
            Other keyword arguments of `stellarnn.Network.fit`.

        Returns
        -------
        Committee
            This committee.

        Raises
        ------
        TypeError
            If an array has a unit, or an argument has the wrong type.
        ValueError
            If an array has the wrong shape or a value that is not finite, or an option is out of
            range.
        """
        examples = self._check_first_examples(X, Y, weight, variance)
        networks = self._create_networks(examples)
        scaler = self._fit_scaler(examples)
        examples = scaler.apply(examples)
        validation_examples = self._prepare_validation(validation, scaler)

        def train_member(member_index: int) -> FitResult:
            return networks[member_index].fit(
                examples.X,
                examples.Y,
                method,
                max_iter,
                weight=examples.weight,
                variance=examples.variance,
                validation=validation_examples,
                callback=None if callback is None else partial(callback, member_index),
                **options,
            )

        if method == "adam":
            options["stop"] = options.get("stop") or Event()
            with open_member_pool(networks, self.threads, options["stop"]) as map_in_pool:
                results = list(map_in_pool(train_member, range(self.members)))
        else:
            # The full-batch methods split each iteration among the threads.
            results = [train_member(member_index) for member_index in range(self.members)]
        self._store_training(networks, results, scaler, has_1d_labels=np.ndim(Y) == 1)
        return self

    def anneal(
        self,
        draw: Callable[[int], ExampleTuple],
        schedule: Schedule,
        validation: ExampleTuple | None = None,
        progress: Progress = ignore_progress,
    ) -> Self:
        """Train new members by Adam, with a learning rate that falls to 0.

        Parameters
        ----------
        draw : callable
            ``draw(epoch)`` returns the examples of an epoch, counted from 0: ``(X, Y)``, optionally
            followed by ``weight`` and ``variance``, as in `fit`. It may return the same tuple each
            time, or new data. The examples of epoch 0 determine the scaling.
        schedule : Schedule
            The number of epochs, the learning rate, the batch size and the weight decay.
        validation : tuple, optional
            Examples in the same form. If given, each member keeps the weights of its best epoch.
        progress : callable, optional
            Called as ``progress(completed_epochs, total_epochs)`` after each epoch.

        Returns
        -------
        Committee
            This committee.

        Raises
        ------
        TypeError
            If an array has a unit.
        ValueError
            If an array has the wrong shape or a value that is not finite.
        """
        latest_draw = draw(0)
        has_1d_labels = np.ndim(latest_draw[1]) == 1
        examples = self._check_first_examples(*latest_draw)
        networks = self._create_networks(examples)
        scaler = self._fit_scaler(examples)
        examples = scaler.apply(examples)

        def get_scaled_examples(epoch: int) -> Examples:
            nonlocal latest_draw, examples
            new_draw = draw(epoch) if epoch > 0 else latest_draw
            if new_draw is not latest_draw:  # the same tuple is not checked and scaled again
                latest_draw = new_draw
                examples = self._prepare_later_examples(new_draw, scaler)
            return examples

        results = anneal_networks(
            networks,
            get_scaled_examples,
            schedule,
            validation=self._prepare_validation(validation, scaler),
            threads=self.threads,
            progress=progress,
        )
        self._store_training(networks, results, scaler, has_1d_labels)
        return self

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the mean of the members' estimates, or of their class probabilities.

        Parameters
        ----------
        X : array_like of shape (rows, inputs)
            The inputs, on the scale of the training inputs.
        return_std : bool, default False
            Whether to return standard deviations too.

        Returns
        -------
        mean : numpy.ndarray of float64, shape (rows,) or (rows, targets)
            The estimates in the units of ``Y``, or the probabilities. It is 1-D if ``Y`` was.
        std : numpy.ndarray of float64, with the shape of ``mean``
            Only if ``return_std`` is True. The scatter of the members, combined with the variance
            that they predict if the loss is ``"gaussian"`` or ``"laplace"``. It is not calibrated.

        Raises
        ------
        TypeError
            If ``X`` has a unit, or does not hold real numbers.
        ValueError
            If the committee is not trained, or ``X`` has the wrong shape.
        """
        if not self.networks:
            raise ValueError("this committee is not trained yet: call fit first")
        _reject_units(X=X)
        X = check_matrix("X", X, self.networks[0].layers[0])
        mean, variance = self._predict_standardised(X)
        if self.loss in CLASSIFYING_LOSSES:
            mean /= mean.sum(axis=1, keepdims=True)  # so that they sum to 1 in float64 too
        mean = self.y_scaling.invert(mean)
        std = np.sqrt(variance) * self.y_scaling.scale
        if self._flat:
            mean = mean[:, 0]
            std = std[:, 0]
        return (mean, std) if return_std else mean

    def _predict_standardised(self, X: Array) -> tuple[Array, Array]:
        """Return the ensemble's mean and variance for `X`, in units of the standardised labels."""
        member = self.networks[0]
        mlp = Mlp(member.layers, member.activation, member.loss, member.precision == "bfloat16")
        weights = np.array([network.weights for network in self.networks])
        mean, variance = np.empty((2, len(X), len(self.y_scaling.scale)))
        for start in range(0, len(X), _ROWS_PER_CHUNK):
            rows = slice(start, start + _ROWS_PER_CHUNK)
            inputs = as_contiguous(self.x_scaling.apply(X[rows]))
            thread_count = choose_thread_count(len(inputs) * weights.size, self.threads)
            mean[rows], variance[rows] = predict_ensemble(mlp, weights, inputs, thread_count)
        return mean, variance

    def _check_first_examples(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        weight: ArrayLike | None = None,
        variance: ArrayLike | None = None,
    ) -> Examples:
        """Return the validated examples that determine the architecture and the scaling."""
        _reject_units(X=X, Y=Y, variance=variance)
        examples = check_examples(X, Y, weight, variance, loss=self.loss)
        require_finite("X", examples.X)
        require_finite("Y", examples.Y)
        return examples

    def _create_networks(self, examples: Examples) -> list[Network]:
        """Return untrained members sized for the columns of `examples`, with distinct seeds."""
        target_count = examples.Y.shape[1]
        output_count = 2 * target_count if self.loss in VARIANCE_LOSSES else target_count
        layers = [examples.X.shape[1], *self.hidden, output_count]
        seeds = np.random.SeedSequence(self.seed).generate_state(self.members, np.uint64)
        return [
            Network(
                layers,
                activation=self.activation,
                loss=self.loss,
                decay=self.decay,
                seed=seed,
                threads=self.threads,
                precision=self.precision,
            )
            for seed in seeds.tolist()
        ]

    def _fit_scaler(self, examples: Examples) -> _ExampleScaler:
        """Return the scalings for `examples`. Class labels are not scaled."""
        if self.scale_inputs:
            x_scaling = Scaling.from_values(examples.X)
        else:
            x_scaling = Scaling.make_identity(examples.X.shape[1])
        if self.loss in CLASSIFYING_LOSSES:
            y_scaling = Scaling.make_identity(examples.Y.shape[1])
        else:
            y_scaling = Scaling.from_values(examples.Y, examples.weight, examples.variance)
        return _ExampleScaler(x_scaling, y_scaling)

    def _prepare_later_examples(self, arrays: ExampleTuple, scaler: _ExampleScaler) -> Examples:
        """Return the examples of a later epoch, checked against the first and standardised."""
        examples = check_examples(
            *arrays,
            loss=self.loss,
            input_count=scaler.input_count,
            target_count=scaler.target_count,
        )
        return scaler.apply(examples)

    def _prepare_validation(
        self, validation: ExampleTuple | None, scaler: _ExampleScaler
    ) -> Examples | None:
        """Return the validation examples, if any, checked and standardised."""
        if validation is None:
            return None
        examples = check_validation(
            validation,
            loss=self.loss,
            input_count=scaler.input_count,
            target_count=scaler.target_count,
        )
        _reject_units(**{f"validation[{index}]": array for index, array in enumerate(validation)})
        return scaler.apply(examples)

    def _store_training(
        self,
        networks: list[Network],
        results: list[FitResult],
        scaler: _ExampleScaler,
        has_1d_labels: bool,
    ) -> None:
        """Store the results of training. This runs last, so an exception changes no attribute."""
        self.networks = networks
        self.results = results
        self.x_scaling = scaler.x_scaling
        self.y_scaling = scaler.y_scaling
        self._flat = has_1d_labels


def _reject_units(**arrays: object) -> None:
    """Raise TypeError for a Quantity with a unit, which a committee could not keep track of."""
    for name, array in arrays.items():
        if not hasattr(array, "to_value"):  # not `isinstance`, which would import Astropy
            continue
        unit = str(getattr(array, "unit", ""))
        if unit:
            raise TypeError(f"{name} is in {unit}; give plain numbers, with {name}.to_value(unit)")
