"""How much a figure can hold and still be legible."""

MAX_PANELS = 36
MAX_LINES = 8  # one for each colour of the palette
MAX_SIDE = 500  # levels on a side of a heat map


def at_most(limit: int, count: int, things: str) -> None:
    if count > limit:
        raise ValueError(
            f"{count:,} {things} would not be legible (the limit is {limit:,}); "
            "select some rows of the frame first"
        )
