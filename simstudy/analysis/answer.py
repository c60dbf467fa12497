"""What a summary shows, by fixed rules and in plain words."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """One thing that a summary shows.

    Parameters
    ----------
    sentence : str
        The finding in plain text. It holds the study's own names, so a page must escape it.
    kind : {"bias", "coverage", "size", "best", "factors", "lost", "caution", "nothing"}
        The rule that gave it.
    measure : str
        The measure that it is about; empty if it is about several.
    rows : tuple of int
        The positions in the summary, as for `iloc`, of the numbers to mark.

    Examples
    --------
    >>> Finding("mean is biased.", "bias", "bias", (1,)).rows
    (1,)
    """

    sentence: str
    kind: Literal["bias", "coverage", "size", "best", "factors", "lost", "caution", "nothing"]
    measure: str = ""
    rows: tuple[int, ...] = ()
