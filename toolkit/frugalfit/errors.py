"""The one exception and the one warning that users are expected to read."""


class AuditWarning(UserWarning):
    """A finding of a study's audit that bears on whether to trust an answer."""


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
