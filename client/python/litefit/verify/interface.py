"""Calls a rewritten model as its original is called, across what flags did to the interface."""

from collections.abc import Callable, Sequence

import numpy as np

from litefit.api import rewrite
from litefit.errors import BadInput
from litefit.report import Report, StateVariable
from litefit.verify.cpu import Arrays
from litefit.verify.model import Model
from litefit.verify.samples import Sample
from litefit.verify.tolerance import Array

# Takes the number of the call, and a feed in the model's own terms.
Run = Callable[[int, Arrays], Arrays]


class Interface:
    """The two models may be one."""

    def __init__(self, original: Model, result: Model, report: Report | None = None) -> None:
        self._original, self._result = original, result
        self.entries = [entry for entry in original.entries if entry in result.entries]
        added = {
            key
            for entry in self.entries
            for key in result.entries[entry].inputs.keys() - original.entries[entry].inputs
        }
        self._states = self._find_states(report) if added else []
        lost = {
            key
            for entry in self.entries
            for key in original.entries[entry].outputs.keys() - result.entries[entry].outputs
        }
        # Why the result cannot stand in for the original, if it cannot.
        self.loss = ""
        if not self.entries:
            self.loss = "the models have no signature in common"
        elif unknown := added - {state.input for state in self._states}:
            self.loss = f"the result takes an input '{min(unknown)}', which the original lacks"
        elif lost:
            self.loss = f"the result lacks the output '{min(lost)}'"

    def _find_states(self, report: Report | None) -> list[StateVariable]:
        if report is None:
            kept = [entry for entry in self.entries if entry is not None]
            report = rewrite(
                self._original.path,
                state_as_io=True,
                dequantize=self._result.quantised_results < self._original.quantised_results,
                keep_signatures=kept,
                server="",
            ).report
        return report.state_variables

    def changes(self) -> list[str]:
        dropped = self._original.entries.keys() - self.entries
        changes = [f"signature '{entry}' is dropped" for entry in sorted(map(str, dropped))]
        for entry in self.entries:
            old, new = self._original.entries[entry], self._result.entries[entry]
            for before, after in ((old.inputs, new.inputs), (old.outputs, new.outputs)):
                for key in (key for key in before if key in after):
                    was = self._original.graph(entry).type(before[key])
                    now = self._result.graph(entry).type(after[key])
                    changes += [f"'{key}' {was} -> {now}"] * (was != now)
        if self._states:
            changes.append(f"{len(self._states)} state inputs are fed from the last call's outputs")
        return list(dict.fromkeys(changes))

    def feed(self, sample: Sample) -> Arrays:
        """Without the state."""
        graph, ports = self._result.graph(sample.entry), self._result.entries[sample.entry].inputs
        feed = {}
        for key in ports.keys() & sample.feed:
            array, shape, dtype = sample.feed[key], graph.shape(ports[key]), graph.dtype(ports[key])
            fits = len(shape) == array.ndim and all(
                size in (-1, given) for size, given in zip(shape, array.shape, strict=True)
            )
            try:
                array = array if fits or not shape else array.reshape(shape)
            except ValueError:
                raise BadInput(
                    f"{sample.label}: '{key}' has the shape {list(array.shape)}, "
                    f"and the result takes {graph.type(ports[key])}"
                ) from None
            feed[key] = array.astype(dtype) if array.dtype.kind in "iub" else array
        return feed

    def play(self, samples: Sequence[Sample], run: Run) -> list[tuple[Arrays, Arrays]]:
        """Each call's feed and outputs, in the result's own terms."""
        state: Arrays = {
            s.input: np.resize(s.initial_value or [0], s.initial_shape) for s in self._states
        }
        calls = []
        for number, sample in enumerate(samples):
            graph, given = self._result.graph(sample.entry), self.feed(sample)
            feed = {
                key: given[key] if key in given else state[key].astype(graph.dtype(tensor))
                for key, tensor in self._result.entries[sample.entry].inputs.items()
            }
            outputs = run(number, feed)
            state |= {s.input: outputs[s.output] for s in self._states if s.output in outputs}
            calls.append((feed, outputs))
        return calls

    def restore(self, got: Array, want: Array, entry: str | None, key: str) -> Array:
        """An output of the result in the original's type and shape, if those were changed."""
        was, now = (
            model.graph(entry).type(model.entries[entry].outputs[key])
            for model in (self._original, self._result)
        )
        if was == now or got.size != want.size:
            return got
        if want.dtype.kind in "ib" and np.array_equal(got.astype(want.dtype), got):
            got = got.astype(want.dtype)
        return got.reshape(want.shape)
