"""The mistakes that show only in a study as a whole."""

from collections.abc import Mapping, Set

from simstudy.study import levels
from simstudy.study.definition import Definition
from simstudy.study.errors import CLOSE, StudyError, nearest, suggest
from simstudy.study.levels import Level
from simstudy.study.names import CORE_MEASURES
from simstudy.study.roles import Role, parameters


def factors(study: Definition, *kinds: str) -> dict[str, list[Level]]:
    """The factors of all functions of these kinds, by name."""
    found: dict[str, list[Level]] = {}
    for role in study.all(*kinds):
        for name, given in role.factors.items():
            found.setdefault(name, []).extend(given)
    return dict(sorted(found.items()))


def factor_kinds(study: Definition) -> dict[str, str]:
    """The column type of every factor."""
    every = factors(study, "generator") | factors(study, "step", "method")
    return {name: levels.kind_of(given) for name, given in every.items()}


def taken_names(study: Definition) -> set[str]:
    """The names of the factors and metrics, which no output may have."""
    return {*factor_kinds(study), *(metric.name for metric in study.all("metric"))}


def check_study(study: Definition) -> None:
    """Raise for the first mistake found."""
    for kind in ("generator", "method"):
        if not study.all(kind):
            raise StudyError(
                f"{study.file or study.name} has no {kind}: decorate a function with @study.{kind}."
            )
    _check_names(study)
    _check_levels(study)
    _check_conditions(study)
    _check_reference(study)
    for role in study.all("figure"):
        role.require({"runs", "summary", "estimates"})


def check_outputs(study: Definition, names: Set[str], estimands: Set[str]) -> None:
    """Check against what a few runs returned. Other runs may return more, so only slips count."""
    for role in study.roles:
        if (
            role.kind == "metric"
            and role.name in CORE_MEASURES
            and names & {"estimate", "lower", "p_value"}
        ):
            raise role.mistake("has the name of a measure that simstudy computes itself.")
        varies = () if isinstance(role.options.varies, bool) else role.options.varies
        for name in sorted({*role.options.keep, *varies} - names - {role.name}):
            if near := nearest(name, names, CLOSE):
                raise role.mistake(f"does not return {name!r}. Did you mean {near!r}?")
    if isinstance(study.null, dict):
        for name in sorted(study.null.keys() - estimands):
            if near := nearest(name, estimands - study.null.keys(), CLOSE):
                raise StudyError(f"null has {name!r}, which is no estimand. Did you mean {near!r}?")


def check_estimands(method: Role, estimates: Set[str | None], truths: Set[str | None]) -> None:
    """Raise if a method's estimates would be scored against no truth. None stands for a number."""
    named = {name for name in truths if name is not None}
    if not estimates or not named or None in truths:
        return
    if estimates == {None}:
        raise method.mistake(
            "gives one estimate with no name, but the truth is given by estimand: "
            f"{', '.join(sorted(named))}. Return it by name, as {{{min(named)!r}: ...}}."
        )
    unmatched = {name.lower(): name for name in named - estimates}
    for name in sorted(name for name in estimates - named if name is not None):
        if name.lower() in unmatched or named.isdisjoint(estimates):
            raise method.mistake(
                f"estimates {name!r}, which matches no truth by name. {suggest(name, named)}"
            )


def _check_names(study: Definition) -> None:
    of_data, of_steps = factors(study, "generator"), factors(study, "step")
    for role in study.all("step", "method"):
        for name in role.factors.keys() & of_data.keys():
            raise role.mistake(
                f"has a factor {name!r}, and so has a generator: the name is used twice. "
                "To see the generator's level, just take it as an argument."
            )
        for name in role.factors.keys() & of_steps.keys():
            for step in (s for s in study.all("step") if s is not role and name in s.factors):
                raise role.mistake(
                    f"has a factor {name!r}, and so has {step}: the name is used twice."
                )
    metrics = {role.name for role in study.all("metric")}
    for role in study.all("metric", "measure"):
        if role.name in factor_kinds(study):
            raise role.mistake("has the name of a factor: the name is used twice.")
        if role.kind == "measure" and role.name in metrics:
            raise role.mistake("has the name of a metric: the name is used twice.")


def _check_levels(study: Definition) -> None:
    kinds = factor_kinds(study)
    seen: dict[tuple[str, object], str] = {}
    for role in study.roles:
        for name, given in role.factors.items():
            for level in given if kinds[name] == "text" else ():
                own = levels.identity(level)
                if (other := seen.setdefault((name, levels.stored(level, "text")), own)) != own:
                    raise role.mistake(f"has levels {other} and {own} of {name!r} that read alike.")


def _check_conditions(study: Definition) -> None:
    earlier = {"generator", *factors(study, "generator", "step")}
    for role in study.roles:
        known = {*role.factors, *(earlier if role.kind != "generator" else ())}
        for name, must in parameters(role.options.where or (lambda: True)).items():
            if must and name not in known:
                raise role.mistake(
                    f"has a condition on {name!r}, which is not a factor. {suggest(name, known)}"
                )


def _check_reference(study: Definition) -> None:
    if study.reference is None:
        return
    given = study.reference
    wanted = dict(given) if isinstance(given, Mapping) else {"method": given}
    methods, name = {role.name: role for role in study.all("method")}, wanted.pop("method", None)
    place = f"{study.file or study.name}: the reference"
    if name not in methods:
        raise StudyError(f"{place} {name!r} is not a method. {suggest(str(name), methods)}")
    for factor, level in wanted.items():
        own = factors(study, "step") | methods[name].factors
        known = list(map(levels.identity, own.get(factor, [])))
        if levels.identity(levels.as_level(level)) not in known:
            raise StudyError(f"{place} has {factor}={level!r}, a level that {name!r} has not.")
