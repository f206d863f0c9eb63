"""A stellarnn network in NumPy, PyTorch, JAX and ONNX Runtime, each in its fastest form.

`parameters` is a list with the pair (weights, biases) of each layer.
"""

from itertools import chain, pairwise

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper

torch.set_num_threads(1)


def unpack_weights(layers, flat_weights):
    """Return the parameters as views of `flat_weights`, which is laid out as `Network.weights`."""
    parameters = []
    offset = 0
    for input_count, output_count in pairwise(layers):
        size = (input_count + 1) * output_count
        block = flat_weights[offset : offset + size].reshape(-1, output_count)
        parameters.append((block[:-1], block[-1]))
        offset += size
    return parameters


def flatten_arrays(nested_arrays):
    """Return arrays or tensors, nested in any way, as one float32 vector."""
    leaves = jax.tree.leaves(nested_arrays)
    arrays = [leaf.float() if torch.is_tensor(leaf) else leaf for leaf in leaves]
    return np.concatenate([np.ravel(np.asarray(array, np.float32)) for array in arrays])


def _activate_in_place(values, activation):
    if activation == "tanh":
        np.tanh(values, out=values)
    else:
        np.exp(np.negative(values, out=values), out=values)
        values += 1
        np.reciprocal(values, out=values)


def run_numpy_forward(parameters, X, activation):
    """Return `X`, followed by the outputs of each layer."""
    layer_outputs = [X]
    for layer_number, (weights, biases) in enumerate(parameters, 1):
        values = layer_outputs[-1] @ weights
        values += biases
        if layer_number < len(parameters):
            _activate_in_place(values, activation)
        layer_outputs.append(values)
    return layer_outputs


def compute_numpy_gradient(parameters, X, Y, activation):
    """Return the squared loss and its flat gradient."""
    *layer_inputs, delta = run_numpy_forward(parameters, X, activation)
    delta -= Y
    loss = np.vdot(delta, delta) / (2 * len(X))
    delta /= len(X)
    ones = np.ones(len(X), np.float32)
    gradients = []
    for (weights, _), inputs in zip(parameters[::-1], layer_inputs[::-1], strict=True):
        gradients = [(inputs.T @ delta).ravel(), ones @ delta, *gradients]
        if inputs is not X:
            delta = delta @ weights.T
            delta *= 1 - inputs * inputs if activation == "tanh" else inputs * (1 - inputs)
    return float(loss), np.concatenate(gradients)


def _build_jax_forward(activation):
    activate = jnp.tanh if activation == "tanh" else jax.nn.sigmoid

    def run_forward(parameters, X):
        *hidden_layers, (output_weights, output_biases) = parameters
        for weights, biases in hidden_layers:
            X = activate(X @ weights + biases)
        return X @ output_weights + output_biases

    return run_forward


def run_torch_forward(tensors, X, activation):
    """Return the outputs. `tensors` holds the weights and the biases of each layer in turn."""
    *hidden_tensors, output_weights, output_biases = tensors
    for weights, biases in zip(hidden_tensors[::2], hidden_tensors[1::2], strict=True):
        X = getattr(torch, activation)(torch.addmm(biases, X, weights))
    return torch.addmm(output_biases, X, output_weights)


def compute_torch_loss(tensors, X, Y, activation):
    outputs = run_torch_forward(tensors, X, activation)
    return torch.nn.functional.mse_loss(outputs, Y, reduction="sum") / (2 * len(Y))


def _to_jax(arrays, precision):
    return jax.tree.map(lambda array: jnp.asarray(array, precision), arrays)


def _to_torch(arrays, precision):
    return [torch.tensor(array, dtype=getattr(torch, precision)) for array in arrays]


def _add_precision_to_names(baselines, precision):
    return {f"{name} in {precision}": function for name, function in baselines.items()}


def build_gradient_baselines(network, X, Y, precision="float32"):
    """Return, by library, a function that gives the loss and the gradient of `network`.

    For bfloat16, the weights and the data are converted beforehand, and the float32 baselines are
    included too.
    """
    parameters = unpack_weights(network.layers, network.weights)
    activation = network.activation
    run_jax_forward = _build_jax_forward(activation)

    def compute_jax_loss(parameters, X, Y):
        return jnp.sum((run_jax_forward(parameters, X) - Y) ** 2) / (2 * len(X))

    compute_jax_gradient = jax.jit(jax.value_and_grad(compute_jax_loss))
    jax_arguments = _to_jax((parameters, X, Y), precision)
    torch_X, torch_Y = _to_torch([X, Y], precision)
    tensors = [tensor.requires_grad_() for tensor in _to_torch(chain(*parameters), precision)]

    def compute_torch_gradient():
        loss = compute_torch_loss(tensors, torch_X, torch_Y, activation)
        return loss.item(), torch.autograd.grad(loss, tensors)

    baselines = {
        "PyTorch": compute_torch_gradient,
        "JAX": lambda: jax.block_until_ready(compute_jax_gradient(*jax_arguments)),
    }
    if precision != "float32":
        float32_baselines = build_gradient_baselines(network, X, Y)
        return float32_baselines | _add_precision_to_names(baselines, precision)
    return baselines | {"NumPy": lambda: compute_numpy_gradient(parameters, X, Y, activation)}


def _create_onnx_session(parameters, activation):
    nodes = []
    constants = []
    current_name = "X"
    for index, (weights, biases) in enumerate(parameters):
        constants.append(numpy_helper.from_array(weights, f"W{index}"))
        constants.append(numpy_helper.from_array(biases, f"b{index}"))
        gemm_inputs = [current_name, f"W{index}", f"b{index}"]
        nodes.append(helper.make_node("Gemm", gemm_inputs, [f"z{index}"]))
        current_name = f"z{index}"
        if index < len(parameters) - 1:
            nodes.append(helper.make_node(activation.title(), [current_name], [f"a{index}"]))
            current_name = f"a{index}"
    graph_input = helper.make_tensor_value_info("X", TensorProto.FLOAT, [None, None])
    graph_output = helper.make_tensor_value_info(current_name, TensorProto.FLOAT, [None, None])
    graph = helper.make_graph(nodes, "network", [graph_input], [graph_output], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def build_prediction_baselines(network, X, precision="float32"):
    """Return, by library, a function that gives the outputs of `network` for `X`."""
    parameters = unpack_weights(network.layers, network.weights)
    activation = network.activation
    run_jax_forward = jax.jit(_build_jax_forward(activation))
    jax_arguments = _to_jax((parameters, X), precision)
    torch_X, *tensors = _to_torch([X, *chain(*parameters)], precision)
    baselines = {
        "PyTorch": lambda: run_torch_forward(tensors, torch_X, activation),
        "JAX": lambda: run_jax_forward(*jax_arguments).block_until_ready(),
    }
    if precision != "float32":
        float32_baselines = build_prediction_baselines(network, X)
        return float32_baselines | _add_precision_to_names(baselines, precision)
    session = _create_onnx_session(parameters, activation)
    return baselines | {
        "NumPy": lambda: run_numpy_forward(parameters, X, activation)[-1],
        "ONNX Runtime": lambda: session.run(None, {"X": X})[0],
    }
