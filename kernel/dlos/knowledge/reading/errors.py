"""Why a file is left out."""


class UnreadableError(Exception):
    """Its message completes "The file was left out, because …"."""
