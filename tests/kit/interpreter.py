"""The package's CpuModel, with what else the tests read of a model."""

import io
import zipfile
from functools import cached_property
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from litefit.verify import cpu
from litefit.verify.cpu import REFUSALS, Arrays, op_name, operators

__all__ = ["REFUSALS", "Arrays", "CpuModel", "op_name", "operators"]


class CpuModel(cpu.CpuModel):
    @cached_property
    def root(self) -> Any:
        return schema.Model.GetRootAs(self.data, 0)

    @cached_property
    def op_names(self) -> list[str]:
        """Of every subgraph, in order."""
        return [name for name, _, _ in operators(self.data)]

    def metadata(self) -> dict[str, bytes]:
        found = {}
        for item in map(self.root.Metadata, range(self.root.MetadataLength())):
            buffer = self.root.Buffers(item.Buffer())
            data = buffer.DataAsNumpy().tobytes() if buffer.DataLength() else b""
            found[item.Name().decode()] = data
        return found

    def attachments(self) -> dict[str, bytes]:
        try:
            with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
                return {name: archive.read(name) for name in archive.namelist()}
        except zipfile.BadZipFile:
            return {}
