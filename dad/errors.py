"""Failures that a person can act on. Every face shows the message as it is, with no traceback."""


class DadError(Exception):
    """A refusal or fault with a one-line cause. `code` names its kind for programs."""

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.code = code


class Unreachable(DadError):
    """No daemon answered."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "unreachable")
