"""Reference implementations of the kernels, in plain NumPy and double precision."""

from itertools import pairwise

import extinction
import numpy as np
from scipy.special import log_softmax

# ---- Networks ----

ACTIVATIONS = {
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x.clip(max=0))),
}
# The derivative of each activation, as a function of its value.
ACTIVATION_SLOPES = {
    "tanh": lambda value: 1 - value**2,
    "sigmoid": lambda value: value * (1 - value),
    "elu": lambda value: np.minimum(value + 1, 1),
}


def unpack_weights(layers, weights):
    """Return each layer's matrix of shape (inputs + 1, outputs), whose last row is the bias."""
    ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in pairwise(layers)])
    blocks = np.split(np.asarray(weights, float), ends[:-1])
    return [block.reshape(-1, width) for block, width in zip(blocks, layers[1:], strict=True)]


def compute_layer_values(network, X, weights):
    """Return a list of `X` and the outputs of each layer."""
    *hidden_matrices, output_matrix = unpack_weights(network.layers, weights)
    activate = ACTIVATIONS[network.activation]
    values = [np.asarray(X, float)]
    for matrix in hidden_matrices:
        values.append(activate(values[-1] @ matrix[:-1] + matrix[-1]))
    values.append(values[-1] @ output_matrix[:-1] + output_matrix[-1])
    return values


def predict(network, X, weights=None):
    """Return the outputs of `network`, with `weights` (by default `network.weights`)."""
    return compute_layer_values(network, X, network.weights if weights is None else weights)[-1]


# Each loss function returns the summed loss, and its derivatives with respect to `outputs`.


def compute_squared_loss(outputs, targets, weight, label_variance):
    precision = weight / (1 + label_variance)
    residual = outputs - targets
    return np.sum(precision * residual**2) / 2, precision * residual


def compute_gaussian_loss(outputs, targets, weight, label_variance):
    mean, log_variance = np.split(outputs, 2, axis=1)
    residual = mean - targets
    variance = np.exp(log_variance)
    total_variance = variance + label_variance
    loss = np.sum(weight * (residual**2 / total_variance + np.log(total_variance))) / 2
    mean_delta = weight * residual / total_variance
    log_variance_delta = weight * (1 - residual**2 / total_variance) * variance / total_variance / 2
    return loss, np.hstack([mean_delta, log_variance_delta])


def compute_laplace_loss(outputs, targets, weight, label_variance):
    mean, log_variance = np.split(outputs, 2, axis=1)
    residual = mean - targets
    variance = np.exp(log_variance)
    total_variance = variance + label_variance
    distance = np.sqrt(2 * residual**2 / total_variance + 0.01)
    loss = np.sum(weight * (distance + np.log(total_variance) / 2))
    mean_delta = weight * 2 * residual / total_variance / distance
    variance_delta = weight * (0.5 / total_variance - residual**2 / total_variance**2 / distance)
    return loss, np.hstack([mean_delta, variance_delta * variance])


def compute_cross_entropy_loss(outputs, targets, weight, label_variance):
    weighted_targets = weight / (1 + label_variance) * targets
    log_probabilities = log_softmax(outputs, axis=1)
    target_sums = weighted_targets.sum(axis=1, keepdims=True)
    delta = np.exp(log_probabilities) * target_sums - weighted_targets
    return -np.sum(weighted_targets * log_probabilities), delta


def compute_partial_label_loss(outputs, targets, weight, label_variance):
    precision = weight / (1 + label_variance)
    probabilities = np.exp(log_softmax(outputs, axis=1))
    # A class of weight 0 is not a candidate. 1e-30 keeps the loss finite if no candidate remains.
    targets = np.where(precision > 0, targets, 1e-30)
    target_sums = targets.sum(axis=1, keepdims=True)
    row_weight = np.sum(precision * targets, axis=1, keepdims=True) / target_sums
    likelihood = np.sum(targets * probabilities, axis=1, keepdims=True)
    delta = row_weight * (probabilities - targets * probabilities / likelihood)
    return -np.sum(row_weight * np.log(likelihood)), delta


LOSS_FUNCTIONS = {
    "squared": compute_squared_loss,
    "gaussian": compute_gaussian_loss,
    "laplace": compute_laplace_loss,
    "cross_entropy": compute_cross_entropy_loss,
    "partial_label": compute_partial_label_loss,
}


def compute_loss_and_gradient(network, X, Y, weight=1.0, variance=0.0, weights=None):
    """Return the mean loss plus weight decay, and its gradient.

    `weight` and `variance` describe the labels `Y`. `weights` replaces those of `network`.
    """
    weights = network.weights if weights is None else weights
    *layer_inputs, outputs = compute_layer_values(network, X, weights)
    loss, delta = LOSS_FUNCTIONS[network.loss](outputs, np.asarray(Y, float), weight, variance)
    loss = loss / len(X)
    delta = delta / len(X)

    gradients = []
    matrices = unpack_weights(network.layers, weights)
    for matrix, inputs in zip(reversed(matrices), reversed(layer_inputs), strict=True):
        connections = matrix[:-1]  # without the bias, which does not decay
        loss += network.decay * np.sum(connections**2) / 2
        connection_gradient = inputs.T @ delta + network.decay * connections
        gradients = [connection_gradient.ravel(), delta.sum(axis=0), *gradients]
        delta = delta @ connections.T * ACTIVATION_SLOPES[network.activation](inputs)
    return loss, np.concatenate(gradients)


# ---- Random numbers ----


def generate_philox_bits(seed, position, draw, family):
    """Return the low and high 64 bits of Philox4x32-10 (Salmon et al. 2011)."""
    word_mask = 0xFFFFFFFF
    counter = [position & word_mask, position >> 32, draw, family]
    key = [seed & word_mask, seed >> 32]
    for _ in range(10):
        product0 = 0xD2511F53 * counter[0]
        product2 = 0xCD9E8D57 * counter[2]
        counter = [
            (product2 >> 32) ^ counter[1] ^ key[0],
            product2 & word_mask,
            (product0 >> 32) ^ counter[3] ^ key[1],
            product0 & word_mask,
        ]
        key = [(key[0] + 0x9E3779B9) & word_mask, (key[1] + 0xBB67AE85) & word_mask]
    return counter[0] | (counter[1] << 32), counter[2] | (counter[3] << 32)


# ---- The DIVA instrument ----

QUANTUM_EFFICIENCY_NM = [200, 250, 300, 350, 400, 500, 600, 700, 800, 900, 1000, 1100]
QUANTUM_EFFICIENCY = [0.057, 0.114, 0.496, 0.878, 0.8, 0.9, 0.9, 0.85, 0.65, 0.35, 0.1, 0]
V_BAND_NM = np.arange(470, 701, 10)
V_BAND = [
    0, 0.03, 0.163, 0.458, 0.78, 0.967, 1, 0.973, 0.898, 0.792, 0.684, 0.574, 0.461, 0.359,
    0.27, 0.197, 0.135, 0.081, 0.045, 0.025, 0.017, 0.013, 0.009, 0,
]  # fmt: skip
V_ZERO_POINT = 3.7241e-8  # erg / (s cm2 nm)
PLANCK_TIMES_C = 1.98644586e-9  # erg nm
R_V = 3.1
AREA_CM2 = 147.5
EXPOSURE_S = 1.4
THROUGHPUT = 0.6
FOCAL_RATIO = 11.2 / 0.11
BLAZE_NM = 750
NM_PER_PIXEL = 11.6  # in the first order
UV_BANDS_NM = [(310, 360), (380, 410)]
# Each pair is along and then across the dispersion.
FRAME_SHAPE = (150, 114)
PIXEL_SIZE_UM = (54, 13.5)
ZEROTH_ORDER_PIXEL = (122, 57)
DISPI_WINDOW = (slice(30, 81), slice(51, 64))


def integrate_psf(axis, centres, nm):
    """Return the diffraction pattern at each wavelength, integrated over the pixels of `axis`."""
    first_zero = nm * 1e-3 * FOCAL_RATIO / PIXEL_SIZE_UM[axis]  # in pixels
    nodes, node_weights = np.polynomial.legendre.leggauss(8)
    positions = np.arange(FRAME_SHAPE[axis])[None, :, None] + nodes / 2
    offsets = (positions - centres[:, None, None]) / first_zero[:, None, None]
    return np.sinc(offsets) ** 2 @ node_weights / 2 / first_zero[:, None]


def compute_electrons(sample_nm, f_lambda, v_mag, ebv):
    """Return a fine wavelength grid, and the electrons in each of its steps without the grating."""
    step_nm = 0.1
    nm = np.arange(200 + step_nm / 2, 1100, step_nm)
    extinction_mag = extinction.fitzpatrick99(10 * sample_nm, R_V * ebv, R_V)
    reddened = f_lambda * 10 ** (-0.4 * extinction_mag)
    sample_edges = (sample_nm[1:] + sample_nm[:-1]) / 2
    flux = reddened[np.searchsorted(sample_edges, nm)]
    v_response = np.interp(nm, V_BAND_NM, V_BAND)
    scale = V_ZERO_POINT * 10 ** (-0.4 * v_mag) * v_response.sum() / (flux @ v_response)
    if np.diff(sample_nm).min() > NM_PER_PIXEL:  # steps this wide would show in the image
        flux = np.interp(nm, sample_nm, reddened)
    photons = scale * flux * step_nm * nm / PLANCK_TIMES_C * AREA_CM2 * EXPOSURE_S
    return nm, photons * np.interp(nm, QUANTUM_EFFICIENCY_NM, QUANTUM_EFFICIENCY)


def render_diva(sample_nm, f_lambda, v_mag, ebv, orders=(1, 2, 3)):
    """Return one frame and the counts in the two UV bands, from DIVA's definition alone."""
    nm, electrons = compute_electrons(sample_nm, f_lambda, v_mag, ebv)
    along_profiles = np.zeros((len(nm), FRAME_SHAPE[0]))
    for order in orders:
        efficiency = THROUGHPUT * np.sinc(BLAZE_NM / nm - order) ** 2
        centres = ZEROTH_ORDER_PIXEL[0] - order * nm / NM_PER_PIXEL
        along_profiles += efficiency[:, None] * integrate_psf(0, centres, nm)
    across_profiles = integrate_psf(1, np.full(len(nm), ZEROTH_ORDER_PIXEL[1]), nm)
    across_profiles /= across_profiles[:, DISPI_WINDOW[1]].sum(axis=1, keepdims=True)
    frame = (electrons[:, None] * along_profiles).T @ across_profiles
    uv = [THROUGHPUT * electrons[(nm > low) & (nm < high)].sum() for low, high in UV_BANDS_NM]
    return frame, np.array(uv)


# ---- Inference ----


def stage_rows(normalise, relative_noise, values, errors):
    """Return the result of the first two preprocessing steps."""
    sample_count = len(normalise.weight)
    samples, other_columns = np.hsplit(np.array(values, float), [sample_count])
    level = np.abs(samples) @ normalise.weight[:, None]
    if normalise.auxiliary is not None:
        centre, spread, is_magnitude = normalise.auxiliary.T
        inputs = other_columns if other_columns.size else np.full(len(centre), np.nan)
        standardised = (inputs + is_magnitude * 2.5 * np.log10(level) - centre) / spread
        other_columns = np.column_stack([np.nan_to_num(standardised), np.isfinite(standardised)])

    relative_errors = (np.zeros(samples.shape) if errors is None else errors) / level
    groups = [relative_errors[:, start:stop] for start, stop in pairwise(relative_noise.bounds)]
    noise = np.column_stack([np.sqrt(np.mean(group**2, axis=1)) for group in groups])
    return np.column_stack([samples / level, other_columns, noise, noise.any(axis=1)])


def apply_projection(step, features, sample_count):
    samples, other_columns = np.hsplit(features, [sample_count])
    components = samples @ step.basis
    residual = samples - components[:, : step.rank] @ step.basis[:, : step.rank].T
    columns = [components, np.log(np.mean(residual**2, axis=1) + 1e-6)]
    if step.spike_gain is not None:
        padded = np.pad(residual, ((0, 0), (1, 1)), "reflect")
        squares = (np.diff(padded, 2) / 2 * step.spike_gain) ** 2
        max_square = squares.max(axis=1)
        background = (squares.sum(axis=1) - 1.5 * max_square).clip(0) / sample_count
        columns.append(np.log1p(max_square / (1 + background)))
    return np.column_stack([*columns, other_columns])


def compute_features(steps, values, errors):
    """Return the result of the preprocessing `steps`, for arrays of shape (rows, columns)."""
    normalise, relative_noise, *later_steps = steps
    features = stage_rows(normalise, relative_noise, values, errors)
    for step in later_steps:
        if step.kind == "asinh":
            features = np.arcsinh(features * step.gain)
        elif step.kind == "standardise":
            features = np.maximum((features - step.offset) * step.gain, step.floor)
        else:
            features = apply_projection(step, features, len(normalise.weight))
    return features


def predict_members(model, features):
    """Return the outputs of the model's ensemble, of shape (members, rows, outputs)."""
    committee = model.committee
    return np.array([predict(committee, features, weights) for weights in committee.weights])


def predict_probabilities(model, features):
    logits = predict_members(model, features) / model.classes.temperature
    return np.exp(log_softmax(logits, axis=2)).mean(axis=0)


def predict_mean_and_variance(model, features):
    means, log_variances = np.split(predict_members(model, features), 2, axis=2)
    return means.mean(axis=0), means.var(axis=0) + np.exp(log_variances).mean(axis=0)


def is_above_threshold(classifier, X):
    """Return whether the log odds of the classifier's second class exceed its threshold."""
    logits = predict(classifier.network, X, classifier.network.weights[0])
    return logits[:, 1] - logits[:, 0] > classifier.threshold


def is_unreliable(classifier, mean, variance):
    """Return which rows fail a `ReliabilityClassifier`, which may be None."""
    if classifier is None:
        return np.zeros(len(mean), bool)
    return is_above_threshold(classifier, np.hstack([mean, np.log(variance)]))


def is_unfamiliar(model, features):
    detector = model.novelty
    is_out_of_range = ((features < detector.low) | (features > detector.high)).any(axis=1)
    return is_out_of_range | is_above_threshold(detector, features)


def calibrate_errors(target, variance, noise):
    errors = np.hypot(np.sqrt(variance) * target.scale, target.noise_gain * noise)
    scale_without_errors, scale_with_errors = target.error_scales
    has_errors = np.any(noise)
    errors *= scale_with_errors if has_errors else scale_without_errors
    if has_errors and target.noise_scales:
        log_levels = np.linspace(-3, 0, len(target.noise_scales))
        errors *= np.interp(np.log10(noise), log_levels, target.noise_scales)
    return np.hypot(errors, target.error_floor)


def calibrate_outputs(model, mean, variance, noise):
    """Return the estimates and errors for the ensemble's output and each row's relative noise."""
    estimates = np.empty(mean.shape)
    errors = np.empty(mean.shape)
    for index, target in enumerate(model.targets):
        estimate = np.clip(target.offset + target.scale * mean[:, index], target.low, target.high)
        error = calibrate_errors(target, variance[:, index], noise)
        if target.is_log:
            estimate = np.exp(estimate)
            error *= estimate
        is_unsupported = is_unreliable(target.label_support, mean, variance)
        estimates[:, index] = np.where(is_unsupported, np.nan, estimate)
        errors[:, index] = np.where(is_unsupported, np.nan, error)
    return estimates, errors


def impute_missing(imputer, row):
    """Return one copy of `row` for each of the imputer's draws, with its NaNs imputed."""
    gain = imputer.gain.astype(float)
    basis = imputer.basis.astype(float)
    is_valid = np.isfinite(row)
    scaled_samples = (row * gain)[is_valid]
    level = np.abs(scaled_samples).sum() / imputer.level[is_valid].sum(dtype=float)
    precision = np.eye(basis.shape[1]) + basis[is_valid].T @ basis[is_valid]
    mean = np.linalg.solve(precision, basis[is_valid].T @ scaled_samples / level)
    factors = mean + np.linalg.solve(np.linalg.cholesky(precision).T, imputer.draws.T).T
    return np.where(is_valid, row, factors @ basis.T * level / gain)


def impute_spike(imputer, row):
    """Return `row` with its worst outlier replaced by the prediction from the other samples."""
    gain = imputer.gain.astype(float)
    basis = imputer.basis.astype(float)
    precision = np.linalg.inv(np.eye(len(row)) + basis @ basis.T)
    residuals = precision @ (row * gain)
    worst_index = np.argmax(np.abs(residuals) / np.sqrt(np.diag(precision)))
    imputed = row.copy()
    correction = residuals[worst_index] / precision[worst_index, worst_index]
    imputed[worst_index] -= correction / gain[worst_index]
    return imputed
