"""`[TEST...]`: compares tinygrad's results with NumPy's. `--rate`: times a small convolutional network."""

# mypy: disable-error-code="import-not-found"

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tinygrad import Context, Device, Tensor, TinyJit, nn

from . import best_time, run_tests

RANDOM = np.random.default_rng(1)
A, B = RANDOM.standard_normal((2, 96, 96), np.float32)
IMAGES = RANDOM.standard_normal((4, 8, 20, 20), np.float32)
FILTERS = RANDOM.standard_normal((16, 8, 3, 3), np.float32)
INDICES = RANDOM.integers(0, 96, 50, np.int32)
BYTES = RANDOM.integers(0, 256, (33, 47), np.uint8)


def softmax(a: Any) -> Any:
    return np.exp(a) / np.exp(a).sum(-1, keepdims=True)


def convolve(images: Any, filters: Any) -> Any:
    return np.einsum("ncyxij,fcij->nfyx", sliding_window_view(images, filters.shape[2:], (2, 3)), filters)


def layer_norm(a: Any) -> Any:
    return (a - a.mean(1, keepdims=True)) / np.sqrt(a.var(1, keepdims=True) + 1e-5)


# On tensors, on arrays if that is spelled otherwise, and the inputs.
OPERATIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any] | None, list[Any]]] = {
    "argmax": (lambda a: a.argmax(1), None, [A]),
    "attention": (
        lambda a, b: a.scaled_dot_product_attention(b, a),
        lambda a, b: softmax(a @ b.T / 96**0.5) @ a,
        [A, B],
    ),
    "bytes": (lambda a: (a * a + (a >> 3)) ^ (a // 7), None, [BYTES]),
    "convolution": (Tensor.conv2d, convolve, [IMAGES, FILTERS]),
    "cumsum": (lambda a: a.cumsum(1), None, [A]),
    "double": (lambda a, b: a @ b, None, [A.astype(np.float64), B.astype(np.float64)]),
    "gather": (lambda a, at: a[at], None, [A, INDICES]),
    "half": (lambda a, b: a * b, None, [A.astype(np.float16), B.astype(np.float16)]),
    "layer norm": (Tensor.layernorm, layer_norm, [A]),
    "math": (lambda a: a.sin() + a.tanh() * a.abs().log(), lambda a: np.sin(a) + np.tanh(a) * np.log(abs(a)), [A]),
    "matmul": (lambda a, b: a @ b.T, None, [A, B]),
    "pooling": (Tensor.max_pool2d, lambda a: a.reshape(4, 8, 10, 2, 10, 2).max((3, 5)), [IMAGES]),
    "softmax": (Tensor.softmax, softmax, [A]),
    "sort": (lambda a: a.sort()[0], np.sort, [A[:3, :16].copy()]),
    "sum": (lambda a: a.sum(), None, [IMAGES]),
}


def compare(on_tensors: Callable[..., Any], on_arrays: Callable[..., Any] | None, inputs: list[Any]) -> None:
    result = on_tensors(*map(Tensor, inputs)).numpy()
    np.testing.assert_allclose(result, (on_arrays or on_tensors)(*inputs), rtol=1e-4, atol=1e-4)


def training() -> None:
    """A perceptron learns the signs of its inputs' sums."""
    Tensor.manual_seed(1)
    layers = [nn.Linear(96, 32), Tensor.relu, nn.Linear(32, 2)]
    optimizer = nn.optim.Adam(nn.state.get_parameters(layers), lr=0.02)
    inputs, labels = Tensor(A), Tensor((A.sum(1) > 0).astype(np.int32))

    def step() -> Any:
        optimizer.zero_grad()
        loss = inputs.sequential(layers).sparse_categorical_crossentropy(labels).backward()
        return loss.realize(*optimizer.schedule_step())

    replayed = TinyJit(step)
    with Context(TRAINING=1):
        losses = [replayed().item() for _ in range(30)]
    assert losses[-1] < losses[0] / 20, losses


def rate() -> None:
    first, second, last = nn.Conv2d(1, 32, 5), nn.Conv2d(32, 64, 3), nn.Linear(1600, 10)
    pool = Tensor.max_pool2d
    layers = [first, Tensor.relu, pool, second, Tensor.relu, pool, lambda a: a.flatten(1), last]
    Tensor.realize(*nn.state.get_parameters(layers))
    images = Tensor(RANDOM.random((256, 1, 28, 28), np.float32)).realize()
    infer = TinyJit(lambda batch: batch.sequential(layers).realize())
    print("images/s", len(images) / best_time(lambda: infer(images).numpy(), 2))


if __name__ == "__main__":
    assert Device.DEFAULT == "CL"
    if sys.argv[1:] == ["--rate"]:
        rate()
    else:
        tests: dict[str, Callable[[], None]] = {name: partial(compare, *row) for name, row in OPERATIONS.items()}
        run_tests(tests | {"training": training}, sys.argv[1:])
