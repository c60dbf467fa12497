"""Summarize a table of simulation results that was made elsewhere."""

import argparse
import shutil
import sys
import tempfile
import textwrap
from dataclasses import fields
from pathlib import Path
from typing import Any

from simstudy.foreign.request import SummaryRequest
lazy from simstudy.analysis import findings, format_overview, format_summary
lazy from simstudy.foreign.export import write_table
lazy from simstudy.foreign.folder import write_folder
lazy from simstudy.foreign.results import Summarized, summarize_file
lazy from simstudy.report import publish
lazy from simstudy.storage import write_atomically

OUTPUTS = {
    "estimate": "the estimates",
    "se": "their standard errors",
    "variance": "their variances, in place of --se",
    "se_df": "degrees of freedom, for t intervals: a column, or a number",
    "lower": "lower confidence limits",
    "upper": "upper confidence limits",
    "p_value": "p-values",
    "truth": "a number, a column, or LEVEL=NUMBER for each estimand",
}
MAX_CELLS_SHOWN = 100


class Once(argparse.Action):
    """An option with one value. A second, different value is refused rather than preferred."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        given = vars(namespace).setdefault("given", {})
        if given.setdefault(self.dest, values) != values:
            parser.error(f"{option_string} was given twice: {given[self.dest]} and {values}")
        setattr(namespace, self.dest, values)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.register("action", None, Once)
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", type=Path, metavar="FILE", help="CSV, Parquet, Excel, Stata or R")
    columns = parser.add_argument_group("columns", "For a wide table, name one for each method.")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    for output, meaning in OUTPUTS.items():
        flags = ["--" + output.replace("_", "-"), *(["--df"] if output == "se_df" else [])]
        columns.add_argument(*flags, **several, help=meaning)
    columns.add_argument("--metric", **several, help="other numbers to average")
    columns.add_argument("--by", **several, help="the method and the factors")
    columns.add_argument("--across", metavar="NAME", help="what a wide table's columns stand for")
    pairs = parser.add_argument_group("comparisons")
    pairs.add_argument("--reference", metavar="METHOD", help="default: the first in sorted order")
    pairs.add_argument("--compare", **several, help="what tells methods apart (default: method)")
    pairs.add_argument("--replicate", **several, help="what identifies the data set")
    pairs.add_argument("--start", metavar="COLUMN", help="what numbers the runs on one data set")
    pairs.add_argument(
        "--unpaired", action="store_true", help="every row has its own data set: compare nothing"
    )
    parser.add_argument("--level", type=float, default=0.95, help="of intervals (default: 0.95)")
    parser.add_argument("--null", type=float, default=0.0, help="tested for power (default: 0)")
    parser.add_argument("--table", "--sheet", metavar="NAME", help="the sheet, or the R object")
    parser.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="point or comma")
    parser.add_argument("--encoding", help="if not UTF-8, UTF-16 or Windows-1252")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write it as .csv or .parquet")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write figures and a page")


def main(args: argparse.Namespace) -> int:
    request = _request(args)
    _check_output("--out", args.out, (".csv", ".parquet"), args.file)
    _check_output("--report", args.report, (".html", ".htm"), args.file)
    found = summarize_file(request)
    notes = list(found.table.notes)
    if args.out:
        write_table(found.summary, args.out)
        notes.append(f"Wrote {args.out}.")
    text = _text(found, request, is_brief=bool(args.report))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    for note in notes:
        print(note, file=sys.stderr)
    if args.report:
        _report(found, request, args.report)
    return 0


def _text(found: Summarized, request: SummaryRequest, is_brief: bool) -> str:
    """The findings and every measure; or one screen, where a page has the rest."""
    about: dict[str, Any] = {
        "compare": found.compare,
        "level": request.level,
        "metrics": found.table.metrics,
    }
    if is_brief:
        return format_overview(found.summary, **about)
    wrapper = textwrap.TextWrapper(shutil.get_terminal_size((100, 24)).columns, "- ", "  ")
    answer = [
        wrapper.fill(f.sentence) for f in findings(found.summary, **about) if f.kind != "caution"
    ]
    tables = format_summary(found.summary, max_rows=MAX_CELLS_SHOWN)  # It ends with the cautions.
    return "\n".join([*answer, "", tables]) if answer else tables


def _report(found: Summarized, request: SummaryRequest, page: Path) -> None:
    """Write the page, and its figures in a folder beside it."""
    figures = page.with_name(f"{page.stem}-figures")
    with tempfile.TemporaryDirectory() as name:
        results, drawn = Path(name), Path(name, "figures")
        write_folder(found, request, results)
        try:
            publish(results, drawn, {})
        finally:  # If one figure fails, the page says so and shows the rest.
            if (drawn / "report.html").exists():
                write_atomically(page, (drawn / "report.html").read_bytes())
                _replace_figures(figures, [*drawn.glob("*.png"), *drawn.glob("*.pdf")])
                print(f"Wrote {page}, and its figures in {figures}.", file=sys.stderr)


def _replace_figures(folder: Path, files: list[Path]) -> None:
    """Copy the files there. Remove those that an earlier report left, and no others."""
    folder.mkdir(exist_ok=True)
    record = folder / ".figures"
    earlier = record.read_text("utf-8").splitlines() if record.exists() else []
    for old in [file for file in folder.iterdir() if file.name in earlier]:
        old.unlink()
    record.write_text("\n".join(file.name for file in files), "utf-8")
    for file in files:
        shutil.copyfile(file, folder / file.name)


def _request(args: argparse.Namespace) -> SummaryRequest:
    given = vars(args)
    outputs = {output: given[output] for output in OUTPUTS if given[output]}
    others = {name: given[name] for name in given.keys() & {f.name for f in fields(SummaryRequest)}}
    return SummaryRequest(outputs=outputs, metrics=args.metric, **others)


def _check_output(flag: str, path: Path | None, endings: tuple[str, ...], source: Path) -> None:
    """Refuse, before any work is done, a path that we cannot or must not write."""
    if path is None:
        return
    if path.suffix.lower() not in endings:
        raise ValueError(f"{flag} must end in {' or '.join(endings)}: {path}")
    if path.resolve() == source.resolve() or (path.exists() and path.samefile(source)):
        raise ValueError(f"{flag} would overwrite the input, {source}. Choose another name.")
