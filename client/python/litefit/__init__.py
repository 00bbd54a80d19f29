"""Fits .tflite models to GPU runtimes.

result = litefit.rewrite("model.tflite", targets=["mldrift"])
print(result.report)
Path("gpu.tflite").write_bytes(result.model)
"""

import pkgutil

from litefit.api import analyze, rewrite
from litefit.errors import BadInput, Error, ServerError, Timeout, VerdictNotMet
from litefit.report import Analysis, Report, Rewritten

# Stubs that protoc makes of litefit/v1 lie elsewhere, under the same name.
__path__ = pkgutil.extend_path(__path__, __name__)

__all__ = [
    "Analysis",
    "BadInput",
    "Error",
    "Report",
    "Rewritten",
    "ServerError",
    "Timeout",
    "VerdictNotMet",
    "analyze",
    "rewrite",
]
