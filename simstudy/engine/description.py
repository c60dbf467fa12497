"""study.json: what the report needs to know of a study, without its code or its packages."""

import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from simstudy.keys import inputs
from simstudy.keys.code import Code
from simstudy.keys.digests import digest
from simstudy.keys.inputs import States
from simstudy.storage import FORMAT
from simstudy.study import levels
from simstudy.study.checks import factor_kinds
from simstudy.study.definition import Definition
from simstudy.study.design import Design
from simstudy.study.places import argument_for
from simstudy.study.roles import Role

_KINDS = ("setup", "generator", "step", "method", "metric", "measure", "exclusion")


def record(design: Design) -> dict[str, Any]:
    """What every stored file says of itself."""
    versions = {name: version.split()[0] for name, version in design.packages.items()}
    return {"format": FORMAT, "seed": design.seed, "packages": versions}


def command(study: Definition, *words: str) -> list[str]:
    """A command line about this study, such as `simstudy run study.py`."""
    return ["simstudy", *words, argument_for(study.file) if study.file else f"{study.name}.py"]


def written_key(study: Definition, codes: Mapping[str, Code]) -> str:
    """A digest of what the study file says about the numbers, whatever the installed packages."""
    roles = {
        str(role): [
            (code := codes[str(role)]).digest,
            code.levels,
            code.condition,
            sorted(map(repr, map(sorted, map(dict.items, role.settings)))),
            [role.options.starts, role.options.keep, role.options.share, role.options.files],
        ]
        for role in study.all(*_KINDS)
    }
    settings = [study.seed, study.replicates, study.level, study.null, study.reference]
    return digest(roles, repr(settings), study.timeout)


def wording(study: Definition, codes: Mapping[str, Code]) -> dict[str, Any]:
    """The part of the description that can change while the numbers stay the same."""
    kinds = factor_kinds(study)
    return {
        "aim": study.aim,
        "labels": study.labels,
        "default_figures": study.default_figures or not study.all("figure"),
        **{f"{k}s": [_function(r, codes[str(r)], kinds) for r in study.all(k)] for k in _KINDS},
    }


def describe(design: Design, machines: Iterable[str], read: States) -> dict[str, Any]:
    """The description of a study whose runs were computed on these machines, from these inputs."""
    study, recorded = design.study, record(design)
    again = [*command(study, "run"), "--seed", design.seed, "--replicates", design.replicates]
    in_a_notebook = f"study.run(seed={design.seed}, replicates={design.replicates})"
    versions, read = recorded["packages"].items(), design.description["read"] | read
    found = {
        **recorded,
        **{name: part for name, part in design.description.items() if name != "text"},
        "name": study.name,
        "replicates": design.replicates,
        "declared": [study.seed, study.replicates],
        "level": study.level,
        "null": study.null,
        "reference": design.reference,
        "uses": {  # The steps that each method needs.
            arm.role.name: [step.role.name for step in arm.steps]
            for arm in design.arms
            if arm.steps
        },
        "machines": list(map(json.loads, sorted(machines))),
        "command": shlex.join(map(str, again)) if study.file else in_a_notebook,
        "requirements": [  # pip cannot install R or its packages, so those are comments.
            f"{'# ' * (n.split()[0] == 'R')}{n}=={v}"
            for n, v in versions
            if n != "python" and "simstudy." not in n
        ],
        "read": {
            name.partition(":")[2]: state
            for name, state in sorted(read.items())
            if name.startswith("file:") or (name.startswith("named:") and state)
        },
        "inputs": {name: s for name, s in sorted(read.items()) if not name.startswith("program:")},
    }
    return dict(json.loads(json.dumps(found)))


def mismatch(study: Definition, codes: Mapping[str, Code], stored: Mapping[str, Any]) -> str | None:
    """Why stored results are not those of the study as it is. Absent inputs are not judged."""
    if stored["format"] < FORMAT:
        parts, read = ("doc", "source", "factors", "starts"), stored["read"]
        same = _texts(wording(study, codes), parts) == _texts(stored, parts)
        recorded = {f"file:{name}": state for name, state in read.items() if "*" not in name}
    else:
        # A bundle has no such key. The files of its code are among its inputs.
        same, recorded = stored["written"] in (None, written_key(study, codes)), stored["inputs"]
        if stored["written"]:  # It covers the R files, in which a comment changes nothing.
            scripts = {f"file:{name}" for code in codes.values() for name in code.scripts}
            recorded = {name: state for name, state in recorded.items() if name not in scripts}
    if not same:
        return "the study file has been changed since they were computed"
    judge = inputs.Judge(study.folder)
    for name, then in recorded.items():
        if judge.now(name) not in (then, None):
            return f"{inputs.in_words(name)} has been changed since they were computed"
    return None


def unchanged_functions(now: Mapping[str, Any], stored: Mapping[str, Any]) -> set[str]:
    """The functions whose text is the same in two descriptions. Format 1 has no more to go by."""
    same = _texts(now, ("doc", "source")).items() & _texts(stored, ("doc", "source")).items()
    return {name for name, _ in same}


def _texts(description: Mapping[str, Any], parts: Iterable[str]) -> dict[str, str]:
    return {
        f"{kind} {function['name']!r}": json.dumps([function[part] for part in parts])
        for kind in _KINDS
        for function in description.get(f"{kind}s", ())
    }


def _function(role: Role, code: Code, kinds: Mapping[str, str]) -> dict[str, Any]:
    varies = role.options.varies
    return {
        "name": role.name,
        "doc": code.doc,
        "source": code.source,
        "helpers": code.helpers,
        "factors": {
            n: [levels.stored(v, kinds[n]) for v in given] for n, given in role.factors.items()
        },
        "starts": role.options.starts,
        "varies": varies if isinstance(varies, bool) else list(varies),
    }
