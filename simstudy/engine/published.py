"""Working from a study's stored tables, whatever has become of its file since."""

from typing import Any

from simstudy import storage
from simstudy.engine import description
from simstudy.engine.drawing import Drawing
from simstudy.engine.supervisor import Supervisor, say
from simstudy.store import chunks, claims, files
from simstudy.study.errors import StudyError

MISMATCH = "These results no longer match the study: {}."
AS_IT_WAS = " The design below is the one that produced them."


def stored_description(supervisor: Supervisor) -> dict[str, Any]:
    """The content of study.json, once it is certain that the tables are there."""
    results = supervisor.results
    claims.refuse_other_owner(results, supervisor.study.file)
    stored = files.read_json(path := results / "study.json")
    storage.refuse_newer(path, stored)
    for table in (results / "runs.parquet", results / "summary.parquet"):
        if not stored or not chunks.read_record(table):
            lost = table if stored else path
            raise StudyError(f"{lost} is missing or damaged. Running the study will write it.")
    return dict(stored)


def mismatch(supervisor: Supervisor, stored: dict[str, Any]) -> str | None:
    """Why the tables are not those of the study as it is, if they are not."""
    return description.mismatch(supervisor.study, supervisor.pool.loaded().codes, stored)


def current_description(supervisor: Supervisor) -> dict[str, Any]:
    """The same as `stored_description`, telling the user if the study has changed since."""
    stored = stored_description(supervisor)
    say([MISMATCH.format(cause)] if (cause := mismatch(supervisor, stored)) else [])
    return stored


def redraw(supervisor: Supervisor) -> Drawing:
    """Draw the figures and the report from the tables, computing no run.

    The report shows today's wording only if the study is still the one that gave the numbers.
    """
    stored, loaded = stored_description(supervisor), supervisor.pool.loaded()
    notice = (cause := mismatch(supervisor, stored)) and MISMATCH.format(cause)
    with claims.lock(supervisor.results):
        say([notice] if notice else [])
        wording = description.wording(supervisor.study, loaded.codes)
        if not notice and stored["format"] == storage.FORMAT and stored | wording != stored:
            files.write_json(supervisor.results / "study.json", stored | wording)
        drawing = Drawing(loaded, supervisor.out)
        drawing.publish(supervisor.pool, notice and notice + AS_IT_WAS, afresh=True)
    return drawing
