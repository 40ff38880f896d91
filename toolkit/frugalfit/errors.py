"""The one exception that users are expected to read."""


class InputError(ValueError):
    """A fault in the user's input. The message names the cause, the place and the fix.

    It is a `ValueError`.

    Examples
    --------
    >>> try:
    ...     ff.example("heart").replace(required=["agee"])
    ... except ff.InputError as error:
    ...     print(error)
    required names 'agee', which is not a column of the table. Did you mean 'age'?
    """
