"""`Network`: a multilayer perceptron, trained and evaluated by the compiled kernels."""

import math
from collections.abc import Callable, Iterable
from itertools import pairwise
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.net.layers import ACTIVATIONS, LOSSES
from .._core.net.mlp import Mlp
from .._core.train.conjugate import train_conjugate_gradients
from .._core.train.descent import train_adam, train_backprop
from .._core.train.objective import compute_loss_and_gradient
from .._core.train.trainer import Trainer
from .._utils.limits import MAX_NODES, MAX_WEIGHTS
from .._utils.threads import check_threads, choose_thread_count
from .._utils.validation import (
    as_contiguous,
    as_finite_float32,
    as_real_array,
    check_choice,
    check_integer,
    check_matrix,
    check_number,
    check_positive,
    check_seed,
)
from .datasets import (
    CLASSIFYING_LOSSES,
    VARIANCE_LOSSES,
    Examples,
    ExampleTuple,
    check_examples,
    check_validation,
)

PRECISIONS = ("float32", "bfloat16")
_METHODS = ("cg", "backprop", "adam")
_DEFAULT_ADAM_LEARNING_RATE = 0.003
_DEFAULT_BACKPROP_LEARNING_RATE = 0.1

# Input that needs converting is processed in chunks, so that it is never copied whole.
_VALUES_PER_CHUNK = 1 << 18
_MIN_ROWS_PER_CHUNK = 64

# Factors of the work estimate that `choose_thread_count` receives.
_GRADIENT_COST = 3  # relative to a prediction
_THREAD_REUSE_FACTOR = 10  # threads start once per fit, so their cost is amortised over iterations


class FitResult(NamedTuple):
    """The outcome of training a network.

    Attributes
    ----------
    history : numpy.ndarray of float64, shape (iterations,)
        The training loss after each iteration.
    reason : str
        Why training stopped, as listed in `Network.fit`.
    """

    history: NDArray[np.float64]
    reason: str


class Network:
    """A multilayer perceptron with linear outputs.

    Parameters
    ----------
    layers : iterable of int
        The width of each layer, from the inputs to the outputs.
    activation : {"tanh", "sigmoid", "elu"}, default "tanh"
        The activation function of the hidden layers.
    loss : {"squared", "gaussian", "laplace", "cross_entropy", "partial_label"}, default "squared"
        The loss function. With ``"gaussian"`` or ``"laplace"``, the outputs are the targets
        followed by their log variances. With the last two, they are the logits of the classes.
    decay : float, default 0
        The weight decay, which adds ``decay * sum(W**2) / 2`` to the loss.
    seed : int, default 0
        The seed of the initial weights, and of the order of Adam's batches.
    threads : int, optional
        The maximum number of threads. By default, all cores may be used.
    precision : {"float32", "bfloat16"}, default "float32"
        ``"bfloat16"`` rounds the factors of the products in layers of 24 × 24 or more to three
        digits, and is about twice as fast. Weights and sums stay in float32. So does everything on
        a processor without bfloat16, and in `fit` with the method ``"cg"``.

    Attributes
    ----------
    validation_history : numpy.ndarray of shape (iterations,) or None
        The validation loss after each iteration of the last call to `fit`, if it had validation
        data.

    Raises
    ------
    TypeError
        If an argument has the wrong type.
    ValueError
        If an argument is out of range, the number of outputs does not suit ``loss``, or the network
        has more than 10 million weights or 100,000 nodes.
    """

    # The names of the instance attributes are stored in users' pickles, so they cannot change.
    _precision = "float32"  # the default for a pickle that lacks this attribute

    def __init__(
        self,
        layers: Iterable[int],
        activation: str = "tanh",
        loss: str = "squared",
        decay: float = 0,
        seed: int = 0,
        threads: int | None = None,
        precision: str = "float32",
    ) -> None:
        self._layers = check_layers(layers)
        self._activation = check_choice("activation", activation, ACTIVATIONS)
        self._loss = check_choice("loss", loss, LOSSES)
        self._targets = _count_targets(self._layers[-1], loss)  # the number of columns of Y
        self.decay = decay
        self.threads = threads
        self._seed = check_seed(seed)
        self._precision = check_choice("precision", precision, PRECISIONS)
        self._mlp = self._build_mlp(self._precision)
        self._weights = _draw_glorot_weights(self._layers, self._seed)
        # The moment estimates and the counters from which the next fit by Adam resumes.
        self._adam: tuple[NDArray[np.float32], NDArray[np.int64]] | None = None
        self.validation_history: NDArray[np.float64] | None = None

    @property
    def layers(self) -> tuple[int, ...]:
        """The width of each layer, from the inputs to the outputs."""
        return self._layers

    @property
    def activation(self) -> str:
        """The name of the activation function of the hidden layers."""
        return self._activation

    @property
    def loss(self) -> str:
        """The name of the loss function."""
        return self._loss

    @property
    def precision(self) -> str:
        """The precision of the products: ``"float32"`` or ``"bfloat16"``."""
        return self._precision

    @property
    def decay(self) -> float:
        """The weight decay, which may be assigned."""
        return self._decay

    @decay.setter
    def decay(self, decay: float) -> None:
        self._decay = check_number("decay", decay, 0)

    @property
    def threads(self) -> int | None:
        """The maximum number of threads, or None for all cores. It may be assigned."""
        return self._threads

    @threads.setter
    def threads(self, threads: int | None) -> None:
        self._threads = check_threads(threads)

    @property
    def weights(self) -> NDArray[np.float32]:
        """All parameters, as one flat float32 array.

        For each layer it holds the matrix W, of shape (inputs, outputs) and in C order, followed by
        the biases. Assigning an array of the same shape copies it, and resets the state of Adam.
        """
        return self._weights

    @weights.setter
    def weights(self, weights: ArrayLike) -> None:
        array = as_real_array("weights", weights)
        if array.shape != self._weights.shape:
            raise ValueError(
                f"weights must have the shape {self._weights.shape}, not {array.shape}"
            )
        self._weights = as_finite_float32("weights", array).copy()
        self._adam = None

    def predict(self, X: ArrayLike) -> NDArray[np.float32]:
        """Return the outputs of the network.

        Parameters
        ----------
        X : array_like of shape (rows, inputs)
            The inputs.

        Returns
        -------
        numpy.ndarray of float32, shape (rows, outputs)
            The linear outputs. They are not finite for a row with a masked or non-finite input.

        Raises
        ------
        TypeError
            If ``X`` does not hold real numbers.
        ValueError
            If ``X`` has the wrong shape.
        """
        # The fast path for a few rows avoids all validation in Python. It returns None otherwise.
        outputs = self._mlp.predict_small_batch(self._weights, X)
        return self._predict_batch(X) if outputs is None else outputs

    def _predict_batch(self, X: Any) -> NDArray[np.float32]:
        """Return the outputs for any number of rows, converting `X` only if the kernel needs it."""
        if self._mlp.accepts_arrays(X):
            thread_count = choose_thread_count(len(X) * self._weights.size, self._threads)
            return self._mlp.predict(self._weights, X, thread_count)
        X = check_matrix("X", X, self._layers[0])
        outputs = np.empty((len(X), self._layers[-1]), np.float32)
        rows_per_chunk = max(_VALUES_PER_CHUNK // X.shape[1], _MIN_ROWS_PER_CHUNK)
        for start in range(0, len(X), rows_per_chunk):
            rows = slice(start, start + rows_per_chunk)
            outputs[rows] = self._predict_batch(as_contiguous(X[rows]))
        return outputs

    def loss_and_gradient(
        self,
        X: ArrayLike,
        Y: ArrayLike,
        weight: ArrayLike | None = None,
        variance: ArrayLike | None = None,
    ) -> tuple[float, NDArray[np.float32]]:
        """Return the loss at the current weights, and its gradient.

        Parameters
        ----------
        X : array_like of shape (rows, inputs)
            The inputs.
        Y : array_like of shape (rows, targets)
            The labels.
        weight : array_like of shape (rows,) or (rows, targets), optional
            The weight of each label. A label of weight 0 is missing, and may be NaN.
        variance : array_like of shape (rows,) or (rows, targets), optional
            The variance of each label.

        Returns
        -------
        loss : float
            The loss averaged over the rows, plus the weight decay.
        gradient : numpy.ndarray of float32
            The gradient of the loss, with the shape and layout of `weights`.

        Raises
        ------
        ValueError
            If an array has the wrong shape or a value that is not finite, or a weight or variance
            is negative.
        """
        examples: Any  # mypy cannot see that the test below proves X and Y to be arrays
        if weight is None and variance is None and self._mlp.accepts_arrays(X, Y):
            examples = (X, Y, None, None)  # the fast path: nothing to validate or convert
        else:
            examples = self._check_examples(X, Y, weight, variance).as_contiguous()
        work = _GRADIENT_COST * len(examples[0]) * self._weights.size
        thread_count = choose_thread_count(work, self._threads)
        loss, gradient = compute_loss_and_gradient(
            self._mlp, self._weights, examples, self._decay, thread_count
        )
        if not math.isfinite(loss):
            # Raises ValueError for non-finite data. It scans all data, so it runs only on failure.
            Examples(*examples).as_finite_float32()
        return loss, gradient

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
        patience: int = 50,
        target_loss: float | None = None,
        learning_rate: float | None = None,
        momentum: float = 0.9,
        batch_size: int = 128,
        clip: float = 0,
        precondition: bool = True,
        callback: Callable[[int, float], object] | None = None,
        stop: Event | None = None,
    ) -> FitResult:
        """Train from the current weights, and keep the best weights found, even after Ctrl-C.

        Parameters
        ----------
        X : array_like of shape (rows, inputs)
            The inputs.
        Y : array_like of shape (rows, targets)
            The labels.
        method : {"cg", "backprop", "adam"}, default "cg"
            Conjugate gradients, full-batch gradient descent with momentum, or Adam. An iteration of
            Adam is one epoch. Adam resumes from its state after the previous call, whether the data
            are the same or new.
        max_iter : int, default 1000
            The maximum number of iterations.
        weight : array_like of shape (rows,) or (rows, targets), optional
            The weight of each label. A label of weight 0 is missing, and may be NaN.
        variance : array_like of shape (rows,) or (rows, targets), optional
            The variance of each label.
        validation : tuple, optional
            ``(X, Y)``, optionally followed by ``weight`` and ``variance``. The weights with the
            lowest loss on these data are kept.
        patience : int, default 50
            Stop when the validation loss has not fallen for this many iterations.
        target_loss : float, optional
            Stop when the training loss is this low.
        learning_rate : float, optional
            By default, 0.1 for ``"backprop"`` and 0.003 for ``"adam"``.
        momentum : float, default 0.9
            The momentum of ``"backprop"``, from 0 to 1.
        batch_size : int, default 128
            The number of rows in each step of ``"adam"``.
        clip : float, default 0
            ``"adam"`` limits the norm of a gradient to this multiple of the typical norm. 0
            disables clipping.
        precondition : bool, default True
            Whether ``"cg"`` searches as if the inputs of each layer were uncorrelated.
        callback : callable, optional
            Called as ``callback(iteration, loss)`` after each iteration. Returning True stops the
            training.
        stop : threading.Event, optional
            Setting this event, from any thread, stops the training.

        Returns
        -------
        history : numpy.ndarray of float64, shape (iterations,)
            The training loss after each iteration.
        reason : str
            Why training stopped: ``"max_iter"``, ``"early_stopping"``, ``"target_loss"``,
            ``"stopped"``, ``"no_progress"``, ``"zero_gradient"`` or ``"diverged"``.

        Raises
        ------
        TypeError
            If an argument has the wrong type.
        ValueError
            If an array has the wrong shape or a value that is not finite, an option is out of
            range, or every label has a weight of 0.
        """
        check_choice("method", method, _METHODS)
        examples = self._check_training_examples(X, Y, weight, variance)
        validation_examples = self._check_validation(validation)
        max_iter = check_integer("max_iter", max_iter, 1)
        max_stalled_iterations = check_integer("patience", patience, 1)
        target_loss = -math.inf if target_loss is None else check_number("target_loss", target_loss)
        learning_rate = _check_learning_rate(learning_rate, method)
        momentum = check_number("momentum", momentum, 0, 1)
        batch_size = min(check_integer("batch_size", batch_size, 1), len(examples.X))
        clip = check_number("clip", clip, 0)
        _check_stop_conditions(callback, stop)

        rows_per_step = batch_size if method == "adam" else len(examples.X)
        work = _GRADIENT_COST * _THREAD_REUSE_FACTOR * rows_per_step * self._weights.size
        # The line search of "cg" needs a smoother loss than bfloat16 gives.
        mlp = self._build_mlp("float32") if method == "cg" else self._mlp
        # The trainer updates the weights in place, and the caller may still hold the old array.
        self._weights = self._weights.copy()
        trainer = Trainer(
            mlp,
            self._weights,
            examples,
            validation_examples,
            self._decay,
            max_iter,
            max_stalled_iterations,
            target_loss,
            callback,
            stop,
            choose_thread_count(work, self._threads),
        )

        if method == "adam":
            losses, reason = self._run_adam(trainer, learning_rate, clip, batch_size)
        else:
            self._adam = None
            if method == "cg":
                losses, reason = train_conjugate_gradients(trainer, precondition)
            else:
                losses, reason = train_backprop(trainer, learning_rate, momentum)
        training_losses, validation_losses = losses.T
        self.validation_history = None if validation is None else validation_losses.copy()
        return FitResult(training_losses.copy(), reason)

    def _run_adam(
        self, trainer: Trainer, learning_rate: float, clip: float, batch_size: int
    ) -> tuple[NDArray[np.float64], str]:
        """Run Adam from its saved state. Return the losses, (iterations, 2), and the reason."""
        moments, counters = self._adam or (np.zeros((2, self._weights.size)), np.zeros(2))
        moments = moments.astype(np.float32)  # copies, which the kernel updates in place
        counters = counters.astype(np.int64)
        self._adam = None  # the state stays discarded if the run is interrupted or diverges
        losses, reason = train_adam(
            trainer, learning_rate, clip, batch_size, self._seed, moments, counters
        )
        if reason != "diverged":
            self._adam = (moments, counters)
        return losses, reason

    def _check_examples(
        self, X: ArrayLike, Y: ArrayLike, weight: ArrayLike | None, variance: ArrayLike | None
    ) -> Examples:
        """Return the examples, after checking their shapes against this network."""
        return check_examples(
            X,
            Y,
            weight,
            variance,
            loss=self._loss,
            input_count=self._layers[0],
            target_count=self._targets,
        )

    def _check_training_examples(
        self, X: ArrayLike, Y: ArrayLike, weight: ArrayLike | None, variance: ArrayLike | None
    ) -> Examples:
        """Return the examples as finite float32 arrays, with at least one label to learn from."""
        examples = self._check_examples(X, Y, weight, variance).as_finite_float32()
        if examples.weight is not None and not examples.weight.any():
            raise ValueError("weight is 0 for every label, which leaves nothing to learn")
        return examples

    def _check_validation(self, validation: ExampleTuple | None) -> Examples | None:
        """Return the validation examples, if any, as finite float32 arrays."""
        if validation is None:
            return None
        examples = check_validation(
            validation, loss=self._loss, input_count=self._layers[0], target_count=self._targets
        )
        return examples.as_finite_float32(prefix="validation ")

    def _build_mlp(self, precision: str) -> Mlp:
        return Mlp(self._layers, self._activation, self._loss, precision == "bfloat16")

    def __repr__(self) -> str:
        precision = "" if self._precision == "float32" else f", precision={self._precision!r}"
        return f"Network({list(self._layers)}, {self._activation!r}, {self._loss!r}{precision})"

    def __getstate__(self) -> dict[str, Any]:
        # The kernel object cannot be pickled, so `__setstate__` rebuilds it.
        return {name: value for name, value in vars(self).items() if name != "_mlp"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._weights = np.array(self._weights)  # joblib may restore it as a read-only memory map
        self._mlp = self._build_mlp(self._precision)


def check_layers(layers: Iterable[int]) -> tuple[int, ...]:
    """Return the widths `layers` as a tuple, or raise if they do not describe a valid network."""
    if not isinstance(layers, Iterable):
        raise TypeError(f"layers must be a list of widths, such as [54, 7, 7, 4], not {layers!r}")
    widths = tuple(check_integer("a layer's width", width, 1) for width in layers)
    if len(widths) < 2:
        raise ValueError(f"layers needs the widths of the inputs and outputs, not {list(widths)}")
    weight_count = sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(widths))
    node_count = sum(widths)
    if weight_count > MAX_WEIGHTS or node_count > MAX_NODES:
        raise ValueError(
            f"a network may have {MAX_WEIGHTS:,} weights and {MAX_NODES:,} nodes, "
            f"but this one has {weight_count:,} and {node_count:,}"
        )
    return widths


def _count_targets(output_count: int, loss: str) -> int:
    """Return the number of label columns, or raise if `output_count` does not suit `loss`."""
    if loss in VARIANCE_LOSSES:
        if output_count % 2:
            raise ValueError(
                f"the {loss} loss needs an even number of outputs, a mean and a log variance "
                f"per target, not {output_count}"
            )
        return output_count // 2
    if loss in CLASSIFYING_LOSSES and output_count < 2:
        raise ValueError(
            f"the loss {loss!r} needs one output, and one column of Y, for each of two "
            "classes or more; np.eye(classes)[labels] turns class numbers into such columns"
        )
    return output_count


def _check_learning_rate(learning_rate: float | None, method: str) -> float:
    """Return `learning_rate`, or the default of `method` if it is None."""
    if learning_rate is not None:
        return check_positive("learning_rate", learning_rate)
    return _DEFAULT_ADAM_LEARNING_RATE if method == "adam" else _DEFAULT_BACKPROP_LEARNING_RATE


def _check_stop_conditions(callback: object, stop: object) -> None:
    """Raise TypeError if `callback` or `stop`, the arguments of `Network.fit`, is invalid."""
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function of (iteration, loss), not {callback!r}")
    if stop is not None and not hasattr(stop, "is_set"):
        raise TypeError(f"stop must be a threading.Event, not {stop!r}")


def _draw_glorot_weights(layers: tuple[int, ...], seed: int) -> NDArray[np.float32]:
    """Return flat initial weights: Glorot-uniform matrices, and biases of 0."""
    rng = np.random.default_rng(seed)
    blocks = []
    for fan_in, fan_out in pairwise(layers):
        limit = math.sqrt(6 / (fan_in + fan_out))
        blocks.append(rng.uniform(-limit, limit, fan_in * fan_out))
        blocks.append(np.zeros(fan_out))
    return np.concatenate(blocks, dtype=np.float32)
