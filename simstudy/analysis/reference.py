"""The reference: the one setting of the methods that all others are compared with."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simstudy.analysis.cells import as_levels, find_cells, first_of, matching
from simstudy.analysis.grouped import Grouped
from simstudy.analysis.paired import Pairing


def choose_reference(runs: Grouped, compare: Sequence[str], wanted: Any) -> Mapping[str, Any]:
    """The levels of the first setting, in sorted order, that fits `wanted` anywhere in the frame.

    If none fits, they are the levels that were asked for.
    """
    settings = find_cells(runs.frame[list(compare)].take(runs.example), compare)[0]
    fitting = np.flatnonzero(matching(settings, compare, wanted))
    if not len(fitting):
        return as_levels(wanted, compare)
    return {name: settings[name].iloc[fitting[0]] for name in compare}


def pair_with(runs: Grouped, compare: Sequence[str], levels: Mapping[str, Any]) -> Pairing | None:
    """Pair each cell with the reference in its own scenario; None if nothing else is there."""
    is_reference = matching(runs.cells, compare, levels)
    if not compare or is_reference.all():
        return None
    others = [name for name in runs.cells if name not in compare]
    scenario = same_target = find_cells(runs.cells, others)[1]
    if "estimand" in others:
        scenario = find_cells(runs.cells, [name for name in others if name != "estimand"])[1]
    has_rival = np.bincount(scenario, ~is_reference)[scenario] > 0
    return Pairing(runs, first_of(same_target, is_reference), has_rival)
