"""A short run of `python -m tests.sweep --magnitudes`."""

import pytest

from tests.sweep.magnitudes import bounds, judge_magnitudes, scaled_case, unsound


def test_the_bounds_hold_the_values_of_the_real_interpreter(litefit, tmp_path):
    model, checked = tmp_path / "model.tflite", 0
    for seed in range(200):
        case = scaled_case(seed)
        model.write_bytes(case.model)
        assert [*unsound(case, model, litefit)] == [], seed
        checked += len([*bounds(case, model, litefit)])
    assert checked > 1000


@pytest.mark.parametrize("seed", range(20))
def test_a_model_that_is_full_with_no_warning_stays_finite(seed, accelerator, tmp_path):
    assert judge_magnitudes(scaled_case(seed), tmp_path, accelerator, ["native"]).faults == []
