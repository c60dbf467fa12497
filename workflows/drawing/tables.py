"""Tables as figures, so that a study's own answers stand in its report."""

import textwrap

from simstudy import report

SIZE, LINE, PADDING = 8, 0.14, 0.09  # Points; inches; inches.
NOTE = "In brackets: the Monte Carlo standard error."


def entries(summary):
    """Each row's value, with its Monte Carlo standard error in brackets."""
    from simstudy.analysis import format_estimate

    return list(map(format_estimate, summary["value"], summary["mcse"]))


def wrapped(entry, width):
    return textwrap.wrap(entry if isinstance(entry, str) else f"{entry:.3g}", int(14.5 * width))


def table(frame, widths):
    """A frame of text and numbers, with its columns `widths` inches wide."""
    rows = [list(map(wrapped, row, widths)) for row in [frame.columns, *frame.to_numpy()]]
    heights = [LINE * max(map(len, row)) + PADDING for row in rows]
    figure = report.new_figure(sum(widths), sum(heights) + 0.3)
    axes = figure.add_subplot(xlim=(0, sum(widths)), ylim=(sum(heights), 0))
    axes.set_axis_off()
    for i, row in enumerate(rows):
        top = sum(heights[:i])
        axes.axhline(top, color="0.15" if i < 2 else "0.85", linewidth=0.6, clip_on=False)
        for j, lines in enumerate(row):
            for k, line in enumerate(lines, start=1):
                weight = "normal" if i else "bold"
                axes.text(sum(widths[:j]), top + 0.01 + k * LINE, line, size=SIZE, weight=weight)
    axes.axhline(sum(heights), color="0.15", linewidth=0.6, clip_on=False)
    axes.text(0, sum(heights) + PADDING, NOTE, size=SIZE - 1, va="top")
    return figure
