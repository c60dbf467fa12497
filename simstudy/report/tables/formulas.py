"""Keeping a user's text from running as a formula, when a spreadsheet opens our CSV file."""

import re

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")  # `csvText` in templates/export.js has the same.


def inert(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would take it for a formula."""
    return f"'{text}" if FORMULA.match(text) else text
