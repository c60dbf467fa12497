"""One zip with all that another person needs to read, verify and rerun a study."""

import shlex
import shutil
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from simstudy import storage
from simstudy.engine import published
from simstudy.engine.belongings import belongings
from simstudy.engine.drawing import PAGE, Drawing
from simstudy.engine.supervisor import Supervisor
from simstudy.keys import inputs
from simstudy.store import claims, files
from simstudy.study.errors import StudyError

_MESSAGES = ["run_message", "run_warnings"]
_COMPRESSED = {".parquet", ".gz", ".zip", ".rds"}
Contents = dict[str, Path | bytes]


class Bundle(NamedTuple):
    """The bytes of each file in the zip, and the environment variables that the study needs."""

    sizes: dict[str, int]
    variables: list[str]


def bundle(supervisor: Supervisor, target: Path) -> Bundle:
    """Write the zip, with everything in a folder that has the study's name."""
    study = supervisor.study
    assert study.file
    published.stored_description(supervisor)  # Taking the lock would make the folder.
    with claims.lock(supervisor.results), TemporaryDirectory() as scratch:
        _require_current(supervisor, stored := published.stored_description(supervisor))
        read = [name for name, state in stored["inputs"].items() if state]
        variables = [name.removeprefix("env:") for name in read if name.startswith("env:")]
        code, data, listed = belongings(supervisor, read)
        used = {name: study.folder / name for name in (*code, *data)}
        if target.resolve() in map(Path.resolve, used.values()):
            raise StudyError(f"The study reads {target}. Choose another name for the bundle.")
        shared = _shareable(stored, study.file, code)
        made = _results(supervisor, shared, Path(scratch))
        made["requirements.txt"] = "".join(f"{line}\n" for line in shared["requirements"]).encode()
        made["README.txt"] = _instructions(shared, study.file, variables).encode()
        for name in used.keys() & made.keys():
            raise StudyError(f"The study reads {name}, a name that the bundle needs. Rename it.")
        empty: Contents = {name + "/" * (study.folder / name).is_dir(): b"" for name in listed}
        return Bundle(_write(target, study.name, {**used, **empty, **made}), variables)


def _require_current(supervisor: Supervisor, stored: Mapping[str, Any]) -> None:
    """The tables must be intact, and be those of the study and its data as they are."""
    if stored["format"] < storage.FORMAT:
        raise StudyError("These results are in an older format. Run the study to update them.")
    for path in files.Stamp(supervisor.results, "tables").damaged():
        raise StudyError(f"{path} has been changed or removed since it was written. Run the study.")
    judge = inputs.Judge(supervisor.study.folder)
    gone = (
        f"{inputs.in_words(name)} is gone"
        for name, then in stored["inputs"].items()
        if then and not name.startswith("env:") and not judge.now(name)
    )
    if cause := published.mismatch(supervisor, dict(stored)) or next(gone, None):
        raise StudyError(f"{published.MISMATCH.format(cause)} Run it first.")


def _shareable(stored: dict[str, Any], file: Path, code: list[str]) -> dict[str, Any]:
    """study.json without what tells of this machine's variables and folders.

    A digest gives a short value away to anyone who tries a few. `written` covers the study's
    top-level values, which may come from variables or hold paths, so checksums take its place.
    """
    again = ["--seed", str(stored["seed"]), "--replicates", str(stored["replicates"])]
    inside = {
        name: state
        for name, state in stored["inputs"].items()
        if name.startswith(("file:", "named:")) and ":../" not in name
    }
    return stored | {
        "command": shlex.join(["simstudy", "run", file.name, *again]),
        "written": None,
        "read": {name: s for name, s in stored["read"].items() if not name.startswith("../")},
        "inputs": inside | {f"file:{name}": storage.checksum(file.parent / name) for name in code},
    }


def _results(supervisor: Supervisor, shared: dict[str, Any], out: Path) -> Contents:
    """Lay out the tables in another folder, and write the report from what is there."""
    ours, theirs = (Drawing(supervisor.pool.loaded(), each) for each in (supervisor.out, out))
    stamp = files.Stamp(ours.results, "tables").read()
    files.write_json(theirs.results / "study.json", shared)
    tables = [theirs.results / name for name in stamp["files"]]
    places = {sys.prefix: "PYTHON", str(supervisor.study.folder): ".", str(Path.home()): "~"}
    for table in tables:
        _copy_without(ours.results / table.name, table, places)
    files.Stamp(theirs.results, "tables").write(stamp["inputs"], tables)
    if ours.figures.is_dir():  # Those that are up to date need not be drawn again.
        shutil.copytree(ours.figures, theirs.figures)
    Drawing(supervisor.pool.loaded(), out).publish(supervisor.pool)
    paths = [*sorted(theirs.results.iterdir()), theirs.figures / PAGE]
    return {str(path.relative_to(out)): path for path in paths}


def _copy_without(table: Path, copy: Path, places: Mapping[str, str]) -> None:
    """Copy a table, with these folders replaced where the runs' messages name them."""
    with pq.ParquetFile(table) as file:
        names = [name for name in _MESSAGES if name in file.schema_arrow.names]
        said = {t for b in file.iter_batches(columns=names) for c in b.columns for t in _texts(c)}
        found = [place for place in places if any(f"{place}/" in text for text in said)]
        if not found:
            copy.symlink_to(table)
            return
        with pq.ParquetWriter(copy, file.schema_arrow, compression="zstd") as writer:
            for batch in file.iter_batches():
                for name in names:
                    column = batch[name].cast(pa.string())
                    for place in found:
                        column = pc.replace_substring(column, f"{place}/", f"{places[place]}/")
                    at = batch.schema.get_field_index(name)
                    batch = batch.set_column(at, name, column.cast(batch[name].type))
                writer.write_batch(batch)


def _texts(column: pa.Array) -> list[str]:
    return column.unique().drop_null().to_pylist()


def _instructions(shared: Mapping[str, Any], file: Path, variables: list[str]) -> str:
    versions, verify = shared["packages"], shlex.join(["simstudy", "verify", file.name])
    r = f"; install R {versions['R']} and any R packages named there" if "R" in versions else ""
    ask = f"; set {', '.join(variables)} as the author tells you" * bool(variables)
    return (
        f"Read: open figures/{shared['name']}/{PAGE} in a browser.\n"
        f"Set up: with Python {versions['python']} and simstudy {versions['simstudy']} installed, "
        f"run `pip install -r requirements.txt`{r}{ask}.\n"
        f"Check: in this folder, `{verify}` recomputes some runs, and `{shared['command']}` all.\n"
    )


def _write(target: Path, top: str, contents: Contents) -> dict[str, int]:
    with (
        storage.replacing(target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name, content in contents.items():
            if isinstance(content, bytes):
                archive.writestr(f"{top}/{name}", content)
            else:
                how = zipfile.ZIP_STORED if content.suffix in _COMPRESSED else None
                archive.write(content, f"{top}/{name}", how)
        return {entry.filename: entry.file_size for entry in archive.infolist()}
