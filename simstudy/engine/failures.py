"""Telling the user how many runs failed, and how to look into the first."""

import shlex
from collections import Counter
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from simstudy.engine import description
from simstudy.study.definition import Definition


def failure_notice(study: Definition, out: Path) -> str:
    """Counts of failures and warnings in the table of runs; empty if there are none."""
    counts: Counter[str] = Counter()
    first, total, warned = None, 0, 0
    columns = ["run_status", "run_message", "run_warnings"]
    with pq.ParquetFile(
        out / "results" / study.name / "runs.parquet", read_dictionary=columns
    ) as file:
        for group in range(file.num_row_groups):
            status, message, said = (
                c.combine_chunks() for c in file.read_row_group(group, columns).columns
            )
            if said.dictionary.to_pylist() != [""]:
                warned += pc.sum(pc.not_equal(said, "")).as_py()
            if status.dictionary.to_pylist() != ["ok"]:
                counts.update({c["values"]: c["counts"] for c in status.value_counts().to_pylist()})
                if (
                    first is None
                    and (row := pc.index(pc.not_equal(status, "ok"), True).as_py()) >= 0
                ):
                    first = total + row, message[row].as_py()
            total += len(status)
    lines = [f"{warned:,} runs gave warnings; see the column run_warnings."] if warned else []
    if first:
        del counts["ok"]
        kinds = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))
        command = [*description.command(study, "replay"), "--row", str(first[0])]
        command += [] if out == Path() else ["--out", str(out)]
        failed = "failed, wholly or in part" if "partial" in counts else "failed"
        lines.append(
            f"{counts.total():,} of {total:,} runs {failed} ({kinds}). The first: {first[1]}"
        )
        lines += [f"To rerun it alone: {shlex.join(command)}"] if study.file else []
    return "\n".join(lines)
