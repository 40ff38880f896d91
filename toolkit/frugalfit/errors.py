"""The one exception that users are expected to read."""


class InputError(ValueError):
    """A fault in the user's input. The message names the cause, the place and the fix."""
