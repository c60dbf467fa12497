"""study.json: what the report needs to know of a study, without its code or its packages."""

import inspect
import os
import shlex
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from simstudy.study import levels
from simstudy.study.checks import factor_kinds, stored_reference
from simstudy.study.code.digest import digest, inspect_role
from simstudy.study.code.reads import checksums
from simstudy.study.code.source import shipped
from simstudy.study.design import Design
from simstudy.study.plan import Plan
from simstudy.study.roles import Role
from simstudy.study.study import Study


def argument_for(study: Study) -> str:
    """How a command line names this study, from the working directory."""
    if study.file is None:
        return f"{study.name}.py"
    return study.file.stem if study.file in shipped().values() else os.path.relpath(study.file)


def written_key(design: Design) -> str:
    """A digest of what the study file says about the numbers, whatever the installed packages."""
    study = design.study
    roles = {
        str(role): [
            code.digest,
            sorted(map(levels.label, role.settings)),
            [role.options.starts, role.options.keep, role.options.share],
            role.options.where and inspect_role(replace(role, function=role.options.where)).digest,
            sorted(map(str, role.files)),
        ]
        for role, code in design.code.items()
    }
    settings = [
        study.seed,
        study.replicates,
        study.level,
        study.null,
        study.reference,
        study.timeout,
    ]
    return digest(roles, repr(settings))


def mismatch(design: Design, description: Mapping[str, Any]) -> str | None:
    """Why stored results are not those of the study as it is. Absent files are not judged."""
    if description["written"] != written_key(design):
        return "the study file has been changed since they were computed"
    for name, now in checksums(design.study.folder, description["read"]).items():
        if now not in (description["read"][name], None):
            return f"{name} has been changed since they were computed"
    return None


def wording(study: Study) -> dict[str, Any]:
    """The part of the description that can change while the numbers stay the same."""
    kinds = factor_kinds(study)
    return {"aim": study.aim} | {
        f"{kind}s": [_function(role, kinds) for role in study.all(kind)]
        for kind in ("setup", "generator", "method", "metric")
    }


def describe(plan: Plan) -> dict[str, Any]:
    """The description of a study whose runs are all stored."""
    design, study = plan.design, plan.design.study
    records = [chunk.record for chunk in {segment.chunk for segment in plan.used}]
    machines = {tuple(record["machine"].items()) for record in records}
    read = {*design.setups.read.items(), *(p for record in records for p in record["read"].items())}
    command = ["simstudy", "run", argument_for(study), "--seed", str(design.seed)]
    return {
        **design.record(),
        "name": study.name,
        "replicates": design.replicates,
        "level": study.level,
        "null": study.null,
        "reference": stored_reference(study),
        "machines": list(map(dict, sorted(machines))),
        "command": shlex.join([*command, "--replicates", str(design.replicates)]),
        "written": written_key(design),
        "read": dict(sorted(read, key=str)),
        **wording(study),
    }


def _function(role: Role, kinds: Mapping[str, str]) -> dict[str, Any]:
    source = ""
    with suppress(OSError, TypeError):
        if not role.function.__module__.startswith("simstudy."):
            source = textwrap.dedent(inspect.getsource(role.function))
    return {
        "name": role.name,
        "doc": inspect.getdoc(role.function) or "",
        "source": source,
        "factors": {
            n: [levels.stored(v, kinds[n]) for v in given] for n, given in role.factors.items()
        },
        "starts": role.options.starts,
    }
