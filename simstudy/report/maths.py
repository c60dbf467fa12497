"""Mathematics in labels: telling it from plain text, and writing it without TeX.

Only a label may hold mathematics. `marked` swaps its dollar signs for two private characters, so
that from then on every dollar sign, such as one in a factor's level, is just a dollar sign.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

OPEN, CLOSE = "\ue000", "\ue001"
MATHS = re.compile(f"{OPEN}(.*?){CLOSE}")
WORD = re.compile(f"(?:{OPEN}[^{CLOSE}]*{CLOSE}|[^ \t\n])+")  # a line never breaks inside one
# Pandoc's rule, by which "from $5 to $9" has no mathematics.
_BETWEEN_DOLLARS = re.compile(r"(?<!\\)\$(?=\S)([^$\n]*?[^\s$\\])\$(?!\d)")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.")

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_SIGNS = "le ge ne approx sim times cdot pm infty to in ell partial sum prod sqrt ldots"
SYMBOLS = dict(
    zip(
        f"{_GREEK} {_SIGNS}".split(),
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ≤≥≠≈∼×·±∞→∈ℓ∂∑∏√…",  # noqa: RUF001
        strict=True,
    )
)
_OTHER_SPELLINGS = (
    SYMBOLS
    | {f"{name}q": SYMBOLS[name] for name in ("le", "ge", "ne")}
    | {f"var{name}": SYMBOLS[name] for name in ("epsilon", "theta", "rho", "phi")}
    | dict.fromkeys([",", ";", " ", "quad"], " ")
    | dict.fromkeys(["left", "right", "!"], "")
    | {"mid": "|"}
)
_ACCENTS = {
    **dict.fromkeys(["hat", "widehat"], "\N{COMBINING CIRCUMFLEX ACCENT}"),
    **dict.fromkeys(["bar", "overline"], "\N{COMBINING MACRON}"),
    **dict.fromkeys(["tilde", "widetilde"], "\N{COMBINING TILDE}"),
    "dot": "\N{COMBINING DOT ABOVE}",
}
_UPRIGHT = ("mathrm", "text", "textrm", "operatorname", "mathbf", "mathsf", "mathbb", "mathtt")
_SLANTED = ("mathit", "mathcal", "boldsymbol", "bm")


class TextSpan(NamedTuple):
    """A stretch of text in one style. `position` is "", "sub" or "sup"."""

    text: str
    italic: bool = False
    position: str = ""


def marked(label: str) -> str:
    """A label with its $mathematics$ marked as such."""
    return _BETWEEN_DOLLARS.sub(rf"{OPEN}\1{CLOSE}", label).replace(r"\$", "$")


def unmarked(text: str) -> str:
    """The text with its mathematics between dollar signs again."""
    return MATHS.sub(r"$\1$", text)


def spans(text: str) -> list[TextSpan]:
    """Marked text as spans of Unicode, for a web page or a Word file."""
    found = []
    for index, part in enumerate(MATHS.split(text)):
        found += _group(iter(_TOKEN.findall(part))) if index % 2 else [TextSpan(part)]
    return [span for span in found if span.text]


def plain(text: str) -> str:
    """Marked text in Unicode alone, with _ and ^ before what is lowered and raised."""
    if OPEN not in text:
        return text
    written, position = "", ""
    for span in spans(text):
        sign = {"sub": "_", "sup": "^"}.get(span.position, "") * (span.position != position)
        written, position = written + sign + span.text, span.position
    return unicodedata.normalize("NFC", written)


def _group(tokens: Iterator[str]) -> list[TextSpan]:
    found = []
    for token in tokens:
        if token == "}":
            break
        found += _atom(token, tokens)
    return found


def _atom(token: str, tokens: Iterator[str]) -> list[TextSpan]:
    def argument() -> list[TextSpan]:
        return _atom(next((token for token in tokens if token != " "), ""), tokens)

    def bracketed() -> list[TextSpan]:
        inner = argument()
        return inner if len(inner) < 2 else [TextSpan("("), *inner, TextSpan(")")]

    if token == "{":
        return _group(tokens)
    if token in ("_", "^"):
        return [span._replace(position="sub" if token == "_" else "sup") for span in argument()]
    if not token.startswith("\\"):
        return [TextSpan(token.replace("-", "\N{MINUS SIGN}"), italic=token.isalpha())]
    name = token[1:]
    if name in _ACCENTS:
        first, *rest = argument() or [TextSpan(" ")]
        return [first._replace(text=first.text + _ACCENTS[name]), *rest]
    if name in _UPRIGHT or name in _SLANTED:
        return [span._replace(italic=name in _SLANTED) for span in argument()]
    if name in ("frac", "tfrac", "dfrac"):
        return [*bracketed(), TextSpan("/"), *bracketed()]
    if name == "sqrt":
        return [TextSpan(SYMBOLS[name]), *bracketed()]
    symbol = _OTHER_SPELLINGS.get(name, name)
    return [TextSpan(symbol, italic=len(symbol) == 1 and symbol.islower())]
