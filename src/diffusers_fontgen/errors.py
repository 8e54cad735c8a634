"""The errors that this package raises on purpose. Each message is one line that names the cause."""


class FontgenError(Exception):
    """A job could not be done."""


class InputError(FontgenError, ValueError):
    """Something that the user supplied cannot be used."""


class TraceError(FontgenError):
    """An image is not a glyph: it is blank, noise or not finite."""


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]
