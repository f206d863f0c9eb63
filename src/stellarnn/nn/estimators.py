"""scikit-learn estimators that wrap `Committee`."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._utils.validation import Array, check_integer, check_number, check_positive
from .annealing import Schedule
from .committee import Committee

_FLOAT_DTYPES = (np.float64, np.float32)  # input of any other dtype is converted to the first
# The batch size is chosen to give this many steps per epoch, within the limits below.
_TARGET_STEPS_PER_EPOCH = 12
_MIN_BATCH_SIZE = 16
_MAX_BATCH_SIZE = 128


class _CommitteeEstimator(BaseEstimator):  # type: ignore[misc]
    """The parameters and the training that `Regressor` and `Classifier` have in common."""

    def __init__(
        self,
        hidden: tuple[int, ...] = (64, 64),
        members: int = 4,
        activation: str = "elu",
        epochs: int = 40,
        learning_rate: float = 0.01,
        shrinkage: float = 1.0,
        random_state: int | np.random.RandomState | None = 0,
        threads: int | None = None,
    ) -> None:
        self.hidden = hidden
        self.members = members
        self.activation = activation
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.shrinkage = shrinkage
        self.random_state = random_state
        self.threads = threads

    def _fit_committee(self, X: Array, Y: Array, loss: str) -> Self:
        """Train `committee_` on the validated inputs `X` and labels `Y`."""
        seed = int(check_random_state(self.random_state).randint(2**31))
        batch_size = np.clip(len(X) // _TARGET_STEPS_PER_EPOCH, _MIN_BATCH_SIZE, _MAX_BATCH_SIZE)
        schedule = Schedule(
            epochs=check_integer("epochs", self.epochs, 1),
            learning_rate=check_positive("learning_rate", self.learning_rate),
            batch_size=int(batch_size),
            shrinkage=check_number("shrinkage", self.shrinkage, 0),
        )
        committee = Committee(
            self.hidden, self.members, self.activation, loss, seed=seed, threads=self.threads
        )
        examples = (X, Y)
        self.committee_ = committee.anneal(lambda _epoch: examples, schedule)
        return self

    def _check_prediction_input(self, X: ArrayLike) -> Array:
        """Return `X` as an array, after checking it against the training inputs."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=_FLOAT_DTYPES)


class Regressor(RegressorMixin, _CommitteeEstimator):  # type: ignore[misc]
    """A scikit-learn regressor: a committee of networks that standardises its data.

    Parameters
    ----------
    hidden : tuple of int, default (64, 64)
        The widths of the hidden layers.
    members : int, default 4
        The number of networks that are averaged.
    activation : {"tanh", "sigmoid", "elu"}, default "elu"
        The activation function of the hidden layers.
    epochs : int, default 40
        The number of passes over the training data.
    learning_rate : float, default 0.01
        The peak learning rate of Adam.
    shrinkage : float, default 1.0
        The strength of the weight decay, as in `stellarnn.nn.Schedule`.
    random_state : int, numpy.random.RandomState or None, default 0
        The seed of the initial weights and of the order of the batches.
    threads : int, optional
        The maximum number of threads. By default, all cores may be used.

    Attributes
    ----------
    committee_ : stellarnn.nn.Committee
        The trained committee.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the committee.

        Parameters
        ----------
        X : array_like of shape (rows, features)
            The inputs.
        y : array_like of shape (rows,) or (rows, targets)
            The target values.

        Returns
        -------
        Regressor
            This estimator.

        Raises
        ------
        ValueError
            If the data have the wrong shape or a non-finite value, or a parameter is invalid.
        """
        inputs, labels = validate_data(
            self, X, y, dtype=_FLOAT_DTYPES, multi_output=True, y_numeric=True
        )
        return self._fit_committee(inputs, labels, loss="gaussian")

    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the estimates of the targets.

        Parameters
        ----------
        X : array_like of shape (rows, features)
            The inputs.
        return_std : bool, default False
            Whether to return standard deviations too.

        Returns
        -------
        mean : numpy.ndarray of shape (rows,) or (rows, targets)
            The estimates, in the units of ``y``.
        std : numpy.ndarray, with the shape of ``mean``
            Only if ``return_std`` is True. The standard deviation that the members predict,
            combined with their scatter. It is not calibrated.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the estimator is not trained.
        ValueError
            If ``X`` has the wrong shape or a value that is not finite.
        """
        X = self._check_prediction_input(X)
        mean, std = self.committee_.predict(X, return_std=True)
        return (mean, std) if return_std else mean

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, _CommitteeEstimator):  # type: ignore[misc]
    """A scikit-learn classifier: a committee of networks that standardises its data.

    Parameters
    ----------
    hidden : tuple of int, default (64, 64)
        The widths of the hidden layers.
    members : int, default 4
        The number of networks that are averaged.
    activation : {"tanh", "sigmoid", "elu"}, default "elu"
        The activation function of the hidden layers.
    epochs : int, default 40
        The number of passes over the training data.
    learning_rate : float, default 0.01
        The peak learning rate of Adam.
    shrinkage : float, default 1.0
        The strength of the weight decay, as in `stellarnn.nn.Schedule`.
    random_state : int, numpy.random.RandomState or None, default 0
        The seed of the initial weights and of the order of the batches.
    threads : int, optional
        The maximum number of threads. By default, all cores may be used.

    Attributes
    ----------
    committee_ : stellarnn.nn.Committee
        The trained committee.
    classes_ : numpy.ndarray of shape (classes,)
        The class labels, in sorted order.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the committee.

        Parameters
        ----------
        X : array_like of shape (rows, features)
            The inputs.
        y : array_like of shape (rows,)
            The class labels.

        Returns
        -------
        Classifier
            This estimator.

        Raises
        ------
        ValueError
            If the data have the wrong shape or a value that is not finite, ``y`` has only one
            class, or a parameter is invalid.
        """
        inputs, labels = validate_data(self, X, y, dtype=_FLOAT_DTYPES)
        check_classification_targets(labels)
        self.classes_, class_indices = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("a classifier needs two classes or more, but y has only one class")
        one_hot_labels = class_indices[:, None] == np.arange(len(self.classes_))
        return self._fit_committee(inputs, one_hot_labels, loss="cross_entropy")

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the probability of each class.

        Parameters
        ----------
        X : array_like of shape (rows, features)
            The inputs.

        Returns
        -------
        numpy.ndarray of shape (rows, classes)
            The probabilities, in the order of ``classes_``.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the estimator is not trained.
        ValueError
            If ``X`` has the wrong shape or a value that is not finite.
        """
        X = self._check_prediction_input(X)
        return self.committee_.predict(X)

    def predict(self, X: ArrayLike) -> Array:
        """Return the most probable class.

        Parameters
        ----------
        X : array_like of shape (rows, features)
            The inputs.

        Returns
        -------
        numpy.ndarray of shape (rows,)
            The class labels.

        Raises
        ------
        sklearn.exceptions.NotFittedError
            If the estimator is not trained.
        ValueError
            If ``X`` has the wrong shape or a value that is not finite.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]
