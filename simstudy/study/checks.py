"""The mistakes that show only in a study as a whole."""

from collections.abc import Mapping, Set

from simstudy.study import levels
from simstudy.study.errors import CLOSE, StudyError, nearest, suggest
from simstudy.study.levels import Level
from simstudy.study.names import MEASURES
from simstudy.study.roles import parameters
from simstudy.study.study import Study


def factors(study: Study, kind: str) -> dict[str, list[Level]]:
    """The factors of all generators, or of all methods, by name."""
    found: dict[str, list[Level]] = {}
    for role in study.all(kind):
        for name, given in role.factors.items():
            found.setdefault(name, []).extend(given)
    return dict(sorted(found.items()))


def factor_kinds(study: Study) -> dict[str, str]:
    """The column type of every factor."""
    both = factors(study, "generator") | factors(study, "method")
    return {name: levels.kind_of(given) for name, given in both.items()}


def stored_reference(study: Study) -> str | dict[str, object] | None:
    """The reference method, with its levels as they stand in the tables."""
    if not isinstance(study.reference, Mapping):
        return study.reference
    kinds = factor_kinds(study)
    return {
        name: levels.stored(levels.as_level(level), kinds.get(name, "text"))
        for name, level in study.reference.items()
    }


def check_study(study: Study) -> None:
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


def check_outputs(study: Study, names: Set[str], estimands: Set[str]) -> None:
    """Check against what a few runs returned. Other runs may return more, so only slips count."""
    for role in study.roles:
        if (
            role.kind == "metric"
            and role.name in MEASURES
            and names & {"estimate", "lower", "p_value"}
        ):
            raise role.mistake("has the name of a measure that simstudy computes itself.")
        for name in sorted(set(role.options.keep) - names):
            if near := nearest(name, names, CLOSE):
                raise role.mistake(f"does not return {name!r} to keep. Did you mean {near!r}?")
    if isinstance(study.null, dict):
        for name in sorted(study.null.keys() - estimands):
            if near := nearest(name, estimands - study.null.keys(), CLOSE):
                raise StudyError(f"null has {name!r}, which is no estimand. Did you mean {near!r}?")


def _check_names(study: Study) -> None:
    of_data, of_methods = factors(study, "generator"), factors(study, "method")
    for role in study.all("method"):
        for name in role.factors.keys() & of_data.keys():
            raise role.mistake(
                f"has a factor {name!r}, and so has a generator: the name is used twice. "
                "To see the generator's level, just take it as an argument."
            )
    for role in study.all("metric"):
        if role.name in of_data or role.name in of_methods:
            raise role.mistake("has the name of a factor: the name is used twice.")


def _check_levels(study: Study) -> None:
    kinds = factor_kinds(study)
    seen: dict[tuple[str, object], str] = {}
    for role in study.roles:
        for name, given in role.factors.items():
            for level in given if kinds[name] == "text" else ():
                own = levels.identity(level)
                if (other := seen.setdefault((name, levels.stored(level, "text")), own)) != own:
                    raise role.mistake(f"has levels {other} and {own} of {name!r} that read alike.")


def _check_conditions(study: Study) -> None:
    of_data = {"generator", *factors(study, "generator")}
    for role in study.roles:
        known = {*role.factors, *(of_data if role.kind == "method" else ())}
        for name, must in parameters(role.options.where or (lambda: True)).items():
            if must and name not in known:
                raise role.mistake(
                    f"has a condition on {name!r}, which is not a factor. {suggest(name, known)}"
                )


def _check_reference(study: Study) -> None:
    if study.reference is None:
        return
    given = study.reference
    wanted = dict(given) if isinstance(given, Mapping) else {"method": given}
    methods, name = {role.name: role for role in study.all("method")}, wanted.pop("method", None)
    place = f"{study.file or study.name}: the reference"
    if name not in methods:
        raise StudyError(f"{place} {name!r} is not a method. {suggest(str(name), methods)}")
    for factor, level in wanted.items():
        known = [levels.identity(known) for known in methods[name].factors.get(factor, [])]
        if levels.identity(levels.as_level(level)) not in known:
            raise StudyError(f"{place} has {factor}={level!r}, a level that {name!r} has not.")
