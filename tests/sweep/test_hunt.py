"""A short run of the chains and the pieces, and that their judge can fail."""

import random

from tests.kit import CASES, Litefit
from tests.sweep.chains import Shape, model_of, shapes
from tests.sweep.hunt import Hunt


def test_a_sample_of_chains_has_no_fault(accelerator, tmp_path):
    hunt = Hunt(tmp_path, accelerator)
    assert not list(hunt.chains([*shapes(1), *random.Random(0).sample(list(shapes(2)), 100)]))
    assert hunt.counts["full"] > 200


def test_a_sample_of_pieces_has_no_fault(accelerator, tmp_path):
    hunt = Hunt(tmp_path, accelerator)
    assert not list(hunt.pieces(sorted((CASES / "fp16").glob("*.tflite")), range(3)))
    assert hunt.counts["full"] > 10


def test_a_false_full_is_found(accelerator, tmp_path, monkeypatch):
    def claim_full(self, model):
        result = rewrite(self, model)
        result.path.write_bytes(model.read_bytes())
        return result

    rewrite = Litefit.rewrite
    monkeypatch.setattr(Litefit, "rewrite", claim_full)
    power = model_of([Shape(8, (("POW.5",),))])
    assert Hunt(tmp_path, accelerator).judge(power)[1].startswith("false FULL: normal, negative")
