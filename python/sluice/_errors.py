"""Sluice's errors. Each is also the built-in exception that Python code would expect."""


class Error(Exception):
    """Any failure. `code` is the name of its C++ ErrorCode, such as "name_in_use"."""

    code = "internal"

    def __str__(self) -> str:
        # KeyError would put the text in quotes.
        return Exception.__str__(self)


class ArgumentError(Error, ValueError):
    """A bad argument, option or buffer size."""

    code = "invalid_argument"


class ElementTypeError(Error, TypeError):
    """A dtype that Sluice cannot carry, or that is not the variable's."""

    code = "type_mismatch"


class NotFoundError(Error, KeyError):
    """No such variable, block or attribute."""

    code = "not_found"


class OutOfBoundsError(Error, IndexError):
    """An index or a block outside the shape."""

    code = "out_of_bounds"


class TimedOutError(Error, TimeoutError):
    """One of the stream's timeouts ran out."""

    code = "timeout"


class PeerLostError(Error, ConnectionError):
    """The other side died, or fell silent."""

    code = "peer_lost"


class RecordingError(Error, OSError):
    """A recording or a spilled step is damaged or incomplete."""

    code = "recording"


_CLASSES: dict[str, type[Error]] = {
    "invalid_option": ArgumentError,
    "size_mismatch": ArgumentError,
    **{kind.code: kind for kind in Error.__subclasses__()},
}


def from_code(code: str, text: str, timed_out: bool = False) -> Error:
    error = TimedOutError(text) if timed_out else _CLASSES.get(code, Error)(text)
    error.code = code
    return error
