"""What a call can raise. Each message names the cause."""

from litefit.report import Analysis


class Error(Exception):
    """The base of the others. By itself it means a fault in litefit."""


class BadInput(Error, ValueError):
    """The model, an option or a file is at fault."""


class ServerError(Error):
    """The server is unreachable, refused the call, or failed."""


class Timeout(Error, TimeoutError):
    """The time allowed has passed."""


class VerdictNotMet(Error):
    """`require_full_gpu` or `fail_on` was not met. `result` is what the call would have given."""

    def __init__(self, message: str, result: Analysis) -> None:
        super().__init__(message, result)
        self.result = result

    def __str__(self) -> str:
        return str(self.args[0])
