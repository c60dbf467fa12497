"""Parts of the report as plain HTML, for a notebook to show in its own style."""

import base64
from collections.abc import Iterable, Mapping
from pathlib import Path

from markupsafe import Markup

from simstudy.report.page import rich
from simstudy.report.tables.sheets import Sheet

MAX_ROWS = 60
_ROW = Markup("<tr>{}</tr>")
_FIGURE = Markup(
    '<figure><img src="data:image/png;base64,{}" alt="{}" style="max-width: min(46em, 100%)">'
    "<figcaption>{}</figcaption></figure>"
)


def table_html(sheet: Sheet) -> Markup:
    """The first rows of a table, and its notes."""

    def row(tag: str, texts: Iterable[str]) -> Markup:
        return _ROW.format(
            Markup().join(Markup("<{0}>{1}</{0}>").format(tag, rich(t)) for t in texts)
        )

    head = row("th", (column.title for column in sheet.columns))
    body = (row("td", (entry.whole for entry in own)) for own in [*sheet.rows()][:MAX_ROWS])
    more = [f"{sheet.size - MAX_ROWS:,} more rows are left out."] * (sheet.size > MAX_ROWS)
    return Markup("<table><thead>{}</thead><tbody>{}</tbody></table><p>{}</p>").format(
        head, Markup().join(body), rich(" ".join([*more, *sheet.notes]))
    )


def figures_html(figures: Path, captions: Mapping[str, str]) -> Markup:
    """The pictures with these names in a folder, each above its caption."""
    pictures = {name: (figures / f"{name}.png").read_bytes() for name in captions}
    return Markup().join(
        _FIGURE.format(base64.b64encode(picture).decode(), name, rich(captions[name]))
        for name, picture in pictures.items()
    )
