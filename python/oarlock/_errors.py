"""The package's exceptions, which stand for the program's exit codes 1 and 2."""


class Error(RuntimeError):
    """Work has failed."""


class InputError(Error, ValueError):
    """A file or an argument is wrong."""


def type_name_of(value: object) -> str:
    """For a message, with its package: `polars.LazyFrame`."""
    package = type(value).__module__.partition(".")[0].lstrip("_")
    return type(value).__name__ if package == "builtins" else f"{package}.{type(value).__name__}"


Error.__module__ = InputError.__module__ = "oarlock"
