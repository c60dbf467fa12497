"""Figures, tables and the HTML report, drawn from numbers computed elsewhere.

Names load on first use: study files import this package, and fit jobs must not pay for matplotlib.
"""

lazy from simstudy.report.agreement import bland_altman, method_scatter
lazy from simstudy.report.boxes import boxplot
lazy from simstudy.report.curve_plots import curves
lazy from simstudy.report.heatmaps import heatmap
lazy from simstudy.report.lollipops import lollipop
lazy from simstudy.report.loops import nested_loop
lazy from simstudy.report.names import labelled
lazy from simstudy.report.publication import draw_figure, figure_names, preload, publish, write_page
lazy from simstudy.report.standard_errors import estimate_vs_se
lazy from simstudy.report.style import PALETTE, new_figure, save
lazy from simstudy.report.tables.entries import with_mcse
lazy from simstudy.report.tables.journal import table
lazy from simstudy.report.zips import zip_plot

__all__ = [
    "PALETTE",
    "bland_altman",
    "boxplot",
    "curves",
    "draw_figure",
    "estimate_vs_se",
    "figure_names",
    "heatmap",
    "labelled",
    "lollipop",
    "method_scatter",
    "nested_loop",
    "new_figure",
    "preload",
    "publish",
    "save",
    "table",
    "with_mcse",
    "write_page",
    "zip_plot",
]
