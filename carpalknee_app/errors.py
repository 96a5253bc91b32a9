"""The one exception for faults in what the user gave."""


class InputError(Exception):
    """Input that cannot be used. The message names the file, the cause and the remedy."""
