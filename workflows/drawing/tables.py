"""Tables as figures, so that a study's own answers stand in its report."""

import textwrap

from simstudy import report

SIZE, LINE, PADDING = 8, 0.14, 0.09  # Points; inches; inches.


def entries(summary):
    """Each row's value, with its Monte Carlo standard error in brackets."""
    from simstudy.analysis import format_estimate

    return list(map(format_estimate, summary["value"], summary["mcse"]))


def table(frame, widths, note="In brackets: the Monte Carlo standard error."):
    """A frame of text, with its columns `widths` inches wide."""
    rows = [
        [textwrap.wrap(str(text), int(15 * width)) for text, width in zip(row, widths, strict=True)]
        for row in [frame.columns, *frame.to_numpy()]
    ]
    heights = [LINE * max(map(len, row)) + PADDING for row in rows]
    figure = report.new_figure(sum(widths), sum(heights) + 0.3)
    axes = figure.add_subplot(xlim=(0, sum(widths)), ylim=(sum(heights), 0))
    axes.set_axis_off()
    for i, row in enumerate(rows):
        top = sum(heights[:i])
        axes.axhline(top, color="0.15" if i < 2 else "0.85", linewidth=0.6, clip_on=False)
        for j, lines in enumerate(row):
            look = {"size": SIZE, "weight": "normal" if i else "bold", "va": "top"}
            axes.text(sum(widths[:j]), top + PADDING / 1.5, "\n".join(lines), **look)
    axes.axhline(sum(heights), color="0.15", linewidth=0.6, clip_on=False)
    axes.text(0, sum(heights) + PADDING, note, size=SIZE - 1, va="top")
    return figure
