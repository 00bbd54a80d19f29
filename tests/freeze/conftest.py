from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import tensorflow as tf

from tests.freeze.frozen import Frozen, v1
from tests.kit import Litefit


@pytest.fixture
def save(tmp_path: Path) -> Callable[..., Path]:
    """Saves `function` as the default signature of a module that holds `tracked`."""

    def save(function: Any, *specs: Any, options: Any = None, **tracked: Any) -> Path:
        module = tf.Module()
        for name, value in tracked.items():
            setattr(module, name, value)
        signature = tf.function(function, input_signature=specs)
        tf.saved_model.save(module, tmp_path / "saved", signature, options)
        return tmp_path / "saved"

    return save


@pytest.fixture
def freeze(litefit: Litefit, tmp_path: Path) -> Callable[..., Frozen]:
    return lambda folder, *flags: Frozen(litefit, folder, tmp_path / "frozen.pb", *flags)


@pytest.fixture
def refusal(litefit: Litefit, tmp_path: Path) -> Callable[..., str]:
    """The message of a call that must end with status 2 and no output."""

    def refusal(folder: Path, *flags: str) -> str:
        done = litefit.run("freeze", folder, "-o", tmp_path / "refused.pb", *flags)
        assert done.returncode == 2, done.stderr
        assert not (tmp_path / "refused.pb").exists()
        return done.stderr

    return refusal


@pytest.fixture
def save_old(tmp_path: Path) -> Callable[..., Path]:
    """`build` takes a float input, and gives the output, or that and the init op."""

    def save_old(build: Callable[[Any], Any]) -> Path:
        v1.disable_control_flow_v2()
        try:
            with tf.Graph().as_default(), v1.Session() as session:
                x = v1.placeholder(tf.float32, [2, 3], name="x")
                y, init = made if isinstance(made := build(x), tuple) else (made, None)
                session.run(v1.global_variables_initializer())
                v1.saved_model.simple_save(session, f"{tmp_path}/old", {"x": x}, {"y": y}, init)
        finally:
            v1.enable_control_flow_v2()
        return tmp_path / "old"

    return save_old
