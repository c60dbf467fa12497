"""Finding out which names each step returns, and so which methods need it.

That shows only when the step is called. So each is tried once, and the names are stored.
"""

import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from time import monotonic

from simstudy.engine.calling.evaluate import Evaluator
from simstudy.engine.grid import Grid
from simstudy.engine.request import Unprepared
from simstudy.keys.digests import digest
from simstudy.keys.settings import setups_key
from simstudy.store import files
from simstudy.store.pieces import Failure
from simstudy.study.design import Design, Setting
from simstudy.study.errors import StudyError
from simstudy.study.roles import Role

TRIES = 20, 5.0  # A failing step gets at least so many tries, and so many seconds.


def makers_of(
    design: Design, grid: Grid, evaluator_for: Callable[[Design], Evaluator] | None
) -> dict[str, Role]:
    """The step that returns each name. `design` has the scenarios, and no arms yet."""
    makers: dict[str, Role] = {}
    waiting = sorted(design.study.all("step"), key=lambda role: role.name)
    folder = design.results.absolute() / "setup"
    paths = {step: folder / f"names-{_key(step, design, grid)}.json" for step in waiting}
    known = {step: files.read_json(path) for step, path in paths.items()}
    while waiting:
        found: Mapping[Role, list[str]] = {s: known[s] for s in waiting if known[s]}
        if not found:
            if evaluator_for is None:
                raise Unprepared(waiting[0])
            found = _first_to_work(waiting, design, grid, makers, evaluator_for)
        for step, names in found.items():
            if not known[step]:
                files.write_json(paths[step], names)
            for name in (name for name in names if name in makers):
                raise step.mistake(f"returns {name!r}, and so does {makers[name]}.")
            makers |= dict.fromkeys(names, step)
            waiting.remove(step)
    return makers


def _key(step: Role, design: Design, grid: Grid) -> str:
    """What may decide a step's names. A kept one is too costly to try again for another step."""
    others = (
        design.study.all("generator")
        if step.options.keep
        else design.study.all("generator", "step")
    )
    roles = [step, *others]
    setups = sorted({setups_key(outputs, roles) for outputs in design.setups})
    return digest(
        step.name, sorted(grid.identities[str(role)] for role in roles), setups, repr(step.settings)
    )


def _first_to_work(
    waiting: list[Role],
    design: Design,
    grid: Grid,
    makers: Mapping[str, Role],
    evaluator_for: Callable[[Design], Evaluator],
) -> dict[Role, list[str]]:
    """A step whose arguments are all there by now, with the names that it returns."""
    failures = []
    # A step with an optional argument waits, in case another step returns that.
    for step in sorted(waiting, key=lambda role: not all(role.parameters.values())):
        settings = list(grid.crossed(step, makers))
        evaluator = evaluator_for(replace(design, arms=settings))
        began = monotonic()
        for tries, (scenario, setting, replicate) in enumerate(_tries(design, grid, settings)):
            if tries >= TRIES[0] and monotonic() - began > TRIES[1]:
                break
            result = evaluator.try_step(scenario, setting, replicate)
            if not isinstance(result, Failure):
                return {step: _at_other_levels(result, evaluator, settings, scenario, replicate)}
            failures.append((step, result))
    if not failures:
        raise waiting[0].mistake("has a condition (where=...) that excludes every cell.")
    # One that lacks an argument may only be waiting for one that fails.
    step, failure = min(failures, key=lambda pair: pair[1].mistake)
    if failure.mistake:
        raise StudyError(failure.traceback)
    raise step.mistake(
        "failed in all the runs tried, so the study was stopped.\n"
        f"{failure.traceback or failure.message}"
    )


def _at_other_levels(
    names: list[str], evaluator: Evaluator, settings: list[Setting], scenario: int, replicate: int
) -> list[str]:
    """Add the names that a step returns at its other levels, as far as time allows."""
    deadline = monotonic() + TRIES[1]
    for setting in list({setting.place: setting for setting in settings}.values())[1:]:
        if monotonic() > deadline:
            break
        if not isinstance(more := evaluator.try_step(scenario, setting, replicate), Failure):
            names = [*dict.fromkeys([*names, *more])]
    return names


def _tries(
    design: Design, grid: Grid, settings: list[Setting]
) -> Iterator[tuple[int, Setting, int]]:
    cells = [
        (place, setting)
        for place, scenario in enumerate(design.scenarios)
        for setting in settings
        if grid.runs_on(setting, scenario)
    ]
    random.Random(0).shuffle(later := cells[1:])
    for replicate in range(10):
        yield from ((place, setting, replicate) for place, setting in [*cells[:1], *later])
