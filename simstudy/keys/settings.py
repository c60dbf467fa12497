"""The keys under which runs are stored, made from the digests of code and of setup outputs."""

import sys
from collections.abc import Collection, Iterable, Mapping

from simstudy.keys.code import Code
from simstudy.keys.digests import digest
from simstudy.study import levels
from simstudy.study.design import Design, SetupOutput
from simstudy.study.levels import Level
from simstudy.study.names import INTERVAL
from simstudy.study.roles import Role

CHANGES = {
    "code": "was edited, or a value that it uses has changed",
    "packages": "uses a package whose version changed",
    "source": "uses code without source, which is never cached",
}


def function_key(role: Role, code: Code, token: str) -> dict[str, str]:
    """Separate digests of the things that can change a function's numbers.

    `token` is new for each command, so that code without source never matches a stored key.
    """
    options = role.options
    return {
        "code": digest(
            code.digest, bool(options.batch), options.keep, options.share, options.files
        ),
        "packages": digest(code.packages, sys.version_info[:2]),
        "source": token if code.sourceless else "",
        "digits": code.digits,
    }


def identity(key: Mapping[str, str]) -> str:
    """A function's key as one digest. Last digits are left out: processors differ in those."""
    return digest([key[part] for part in CHANGES])


def setting_key(
    name: str, function: str, code: Code, given: Mapping[str, Level], *more: object
) -> str:
    """The key of a function, with the identity `function`, at these levels."""
    brought = [code.levels.get(levels.identity(given[n])) for n in sorted(given) if code.levels]
    # 1 and 1.0 draw the same numbers, but a function may treat them differently.
    return digest(name, function, repr(sorted(given.items())), list(filter(None, brought)), *more)


def setups_key(outputs: Mapping[str, SetupOutput], roles: Iterable[Role], *always: str) -> str:
    """A digest of the content of those setup outputs that these functions take."""
    taken = {*always, *(name for role in roles for name in role.parameters)}
    return digest({name: outputs[name].digest for name in taken & outputs.keys()})


def metric_key(design: Design, scenario: int, metric: Role) -> str:
    """The key of a metric's scores in a scenario."""
    level = design.study.level if metric.parameters.keys() & {"lower", "upper"} else None
    setups = setups_key(design.setups[scenario], [metric])
    return digest(identity(design.keys[str(metric)]), setups, level)


def outdated_metrics(
    design: Design, scenario: int, names: Collection[str], scored: Mapping[str, str]
) -> list[Role]:
    """The metrics that apply to runs with these names, and are not `scored` under their key."""
    metrics = design.metrics_for(scenario, names)
    return [m for m in metrics if scored.get(m.name) != metric_key(design, scenario, m)]


def inputs_of(metrics: Iterable[Role]) -> set[str]:
    """The names that these metrics take, with those from which an interval is derived."""
    names = {name for metric in metrics for name in metric.parameters}
    return names.union(INTERVAL) if names & {"lower", "upper"} else names


def design_key(design: Design) -> str:
    """A digest of which runs there are."""
    keys = [[setting.key for setting in settings] for settings in (design.scenarios, design.arms)]
    cells = design.grid if any(len(arms) < len(design.arms) for arms in design.grid) else None
    return digest(keys, cells, [metric.name for metric in design.metrics], design.replicates)
