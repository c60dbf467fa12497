"""The settings of the rules, from Snakemake's `config`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from simstudy.study.errors import StudyError, suggest

_OF_THE_COMMAND = ("ticket", "launcher", "until", "no_report")


@dataclass(frozen=True)
class RuleSettings:
    """Those after `partition` come only from `simstudy run`."""

    studies: tuple[str, ...] = ()
    out: str = "."
    seed: int | None = None
    replicates: int | None = None
    keep_going: bool = False
    retry_failed: bool = False
    check: bool = True
    minutes: float | None = None
    account: str | None = None
    partition: str | None = None
    ticket: str | None = None
    launcher: int | None = None
    until: Any = None
    no_report: bool = False

    @classmethod
    def of(cls, config: Mapping[str, Any], typed: Sequence[str] = ()) -> Self:
        """Other keys are left alone: they belong to the user's own rules.

        `typed` are the words after --config. Snakemake makes a number of an account like 0123.
        """
        if "simstudy" in config:
            config = json.loads(bytes.fromhex(config["simstudy"].removeprefix("x")))
        else:
            config = {name: value for name, value in config.items() if name not in _OF_THE_COMMAND}
        given = {f.name: config[f.name] for f in fields(cls) if config.get(f.name) is not None}
        for name in given.keys() & {"keep_going", "retry_failed", "check"}:
            given[name] = str(given[name]).lower() in ("true", "yes", "1")
        for name in given.keys() & {"out", "account", "partition"}:
            as_typed = [w.partition("=")[2] for w in typed if w.startswith(f"{name}=")]
            is_number = isinstance(given[name], int | float)
            given[name] = as_typed[-1] if as_typed and is_number else str(given[name])
        studies = given.get("studies", ())
        given["studies"] = tuple(
            map(str, studies if isinstance(studies, list | tuple) else [studies])
        )
        check_minutes(given.get("minutes"))
        return cls(**given)

    def as_config(self) -> str:
        """One word for `--config`. It is encoded, so that Snakemake takes no text for a number."""
        return f"simstudy=x{json.dumps(asdict(self)).encode().hex()}"


def check_minutes(minutes: Any) -> None:
    """Raise unless this can be the length of a job."""
    if minutes is not None and not (isinstance(minutes, int | float) and minutes > 0):
        raise StudyError(f"minutes must be a number above 0, not {minutes!r}")


def refuse_unknown(config: Mapping[str, Any]) -> None:
    """For a Snakefile that has no settings of its own."""
    known = {field.name for field in fields(RuleSettings)}.difference(_OF_THE_COMMAND)
    for name in sorted(config.keys() - known):
        raise StudyError(f"--config has no setting {name!r}. {suggest(name, known)}")
