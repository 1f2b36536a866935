"""The two ways a command fails without a traceback."""


class UserError(ValueError):
    """A mistake in the user's input. The message names the cause and the remedy."""

    exit_code = 2


class RunError(RuntimeError):
    """A run that was asked for correctly, and failed."""

    exit_code = 1
