"""The error that users can mend themselves."""


class UserError(ValueError):
    """A mistake in a file, a setting or an argument. The message names the cause."""
