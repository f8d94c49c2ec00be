"""Users' text, made safe to show."""


def printable(text: str) -> str:
    r"""The text with control characters spelled out, so that it cannot steer a terminal.

    >>> print(printable("größe\x1b[2J"))
    größe\x1b[2J
    """
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
