"""LightGBM grows a tree with its OpenCL learner. The model must predict what the host's learner does."""

# mypy: disable-error-code="import-not-found"

from functools import partial
from typing import Any

import lightgbm
import numpy as np

from .task import Task, assert_near, run_tasks

FEATURES = np.random.default_rng(1).standard_normal((100_000, 32), np.float32)
LABELS = np.sin(2 * FEATURES[:, 0]) + FEATURES[:, 1] * FEATURES[:, 2] + FEATURES[:, 3:].mean(1)


def two_trees(device: str, bins: int) -> Any:
    # Idle OpenMP threads spin, and would take the cores from the driver.
    settings = {"device_type": device, "max_bin": bins, "num_leaves": 15, "num_threads": 1}
    return lightgbm.train(settings, lightgbm.Dataset(FEATURES, LABELS), 2, keep_training_booster=True)


def tree(bins: int) -> Task:
    model = two_trees("gpu", bins)

    def regrow_last_tree() -> None:
        model.rollback_one_iter().update()

    def check(_: None) -> None:
        assert_near(model.predict(FEATURES), two_trees("cpu", bins).predict(FEATURES), 1e-4)

    return Task(regrow_last_tree, check)


if __name__ == "__main__":
    # Each size of histogram has a kernel of its own.
    run_tasks({f"bins{bins}": partial(tree, bins) for bins in (63, 255)})
