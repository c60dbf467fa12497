"""Paired differences from a study's stored tables, as text."""

from pathlib import Path
from typing import Any

import pandas as pd

from simstudy import analysis
from simstudy.study.definition import Definition
from simstudy.study.errors import StudyError, suggest


def comparison(
    study: Definition, results: Path, stored: dict[str, Any], measure: str, factor: str
) -> str:
    """Compare the levels of a factor, or whole methods or generators, in a measure."""
    runs = pd.read_parquet(results / "runs.parquet", dtype_backend="numpy_nullable")
    of_data = _columns(stored, runs, "generator")
    of_methods = _columns(stored, runs, "method", "step")
    if factor not in (by := [*of_data, *of_methods]):
        raise StudyError(f"There is no factor {factor!r}. {suggest(factor, by)}")
    between = {"generator": of_data, "method": of_methods}.get(factor, [factor])
    own = {role.name: role for role in study.all("measure")}
    role = own.get(measure.partition("[")[0])
    if measure not in runs and (path := results / "estimates.parquet").exists():
        estimates = pd.read_parquet(path, dtype_backend="numpy_nullable")
        if not role or role.parameters.keys() & {*estimates, "lower", "upper"} - {*by}:
            keys = [*by, "replicate", "start"]
            more = [
                n for n in (role.parameters if role else ()) if n in runs and n not in estimates
            ]
            runs, by = (
                estimates.merge(runs[keys + more], on=keys) if more else estimates,
                [*by, "estimand"],
            )
    table = analysis.paired_differences(
        runs.dropna(subset=between[:1]),
        measure,
        between,
        by=by,
        level=stored["level"],
        null=stored["null"],
        measures={name: role.function for name, role in own.items()},
        seed=stored["seed"],
    )
    table = table[table["n_ok"] + table["n_failed"] > 0].dropna(axis="columns", how="all")
    if table.empty:
        raise StudyError(f"No two levels of {factor!r} share a replicate with {measure!r}.")
    counts = ["n_ok", "n_failed", *["n_excluded"] * ("run_excluded" in runs)]
    pairs = table.reindex(columns=["value", "mcse"]).itertuples(index=False)
    shown = table.drop(columns=[*analysis.RESULT_COLUMNS], errors="ignore").astype(object)
    shown = shown.where(shown.notna(), "")
    shown["difference (MCSE)"] = [analysis.format_estimate(*pair) for pair in pairs]
    shown = shown.join(table[counts])
    if not (cautions := table["caution"][table["caution"] != ""]).empty:
        marks = {text: f"!{number}" for number, text in enumerate(cautions.unique(), 1)}
        notes = [f"{mark} {text}" for text, mark in marks.items()]
        shown["caution"] = [marks.get(text, "") for text in table["caution"]]
        return "\n".join([shown.to_string(index=False), "", *notes])
    return str(shown.to_string(index=False))


def _columns(stored: dict[str, Any], runs: pd.DataFrame, *kinds: str) -> list[str]:
    functions = (function for kind in kinds for function in stored.get(f"{kind}s", ()))
    factors = (name for function in functions for name in function["factors"] if name in runs)
    return list(dict.fromkeys([kinds[0], *factors]))
