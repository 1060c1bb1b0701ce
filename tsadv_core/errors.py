"""The two exceptions that callers are meant to catch."""


class InputError(ValueError):
    """Bad input. The message names the cause and is shown to the user as it is."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the call that it watches."""
