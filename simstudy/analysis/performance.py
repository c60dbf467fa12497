"""The performance measures of Morris, White and Crowther (2019), and a few more."""

from collections.abc import Iterator

import numpy as np

from simstudy.analysis.means import Measured, root
from simstudy.analysis.ordered import median_and_cautions
from simstudy.analysis.outputs import Outputs
from simstudy.analysis.paired import ROUNDING_OF_SIZE, Pairing
from simstudy.analysis.per_run import MEANS, PerRun
from simstudy.analysis.slabs import Slab
from simstudy.analysis.spread import precision_gain, spread
from simstudy.measures import MEASURES


def performance(outputs: Outputs, pairing: Pairing | None) -> dict[str, Measured]:
    """Every built-in measure whose inputs are among the frame's columns."""
    found, centre = spread(outputs)
    found |= _means(outputs, centre)
    found["median_error"], cautions = median_and_cautions(outputs)
    if pairing and outputs.allows("precision_gain"):
        found["precision_gain"] = precision_gain(outputs, pairing)
    measures = {name: found[name] for name in MEASURES if name in found and outputs.allows(name)}
    if pairing and "mse" in measures:
        measures["mse_difference"] = pairing.difference(
            lambda slab: outputs.error(slab) ** 2, outputs.gives("mse")
        )
    if "mse" in measures:
        _clear_rounding(measures, pairing)
    for name, measure in measures.items():
        measure.cautions = cautions.get(name, {})
        if pairing and measure.paired:
            measure.cautions = pairing.with_references(measure.cautions)
    return measures


def _clear_rounding(measures: dict[str, Measured], pairing: Pairing | None) -> None:
    """Estimates that equal the truth but for rounding have no error."""
    exact = measures["rmse"].value <= ROUNDING_OF_SIZE * abs(measures["mean_estimate"].value)
    cleared = dict.fromkeys(["bias", "relative_bias", "median_error", "mse", "rmse"], exact)
    if pairing:
        cleared["mse_difference"] = exact & exact[pairing.reference]
    for name, cells in cleared.items():
        for numbers in (measures[name].value, measures[name].mcse):
            numbers[cells & ~np.isnan(numbers)] = 0


def _means(outputs: Outputs, centre: np.ndarray) -> dict[str, Measured]:
    """The measures that are means over the runs. `centre` is each cell's mean centred estimate."""
    wanted = [name for name in MEANS if outputs.allows(name)]

    def quantities(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
        run = PerRun(outputs, slab)
        yield from ((name, MEANS[name](run)) for name in wanted)
        if outputs.allows("bias_eliminated_coverage"):
            yield "bias_eliminated_coverage", run.covered_without_bias(centre)

    means = outputs.runs.average(quantities)
    means["type_1_error"] = means["power"]
    found = {"rmse": outputs.measured("rmse", *root(means["mse"]), means["mse"].runs)}
    for name in [*wanted, "bias_eliminated_coverage", "type_1_error"]:
        mean = means[name]
        # With one start, this makes a proportion's MCSE the binomial sqrt(p (1 - p) / n).
        mcse = mean.mcse * np.sqrt(1 - 1 / mean.n) if MEASURES[name].proportion else mean.mcse
        found[name] = outputs.measured(name, mean.value, mcse, mean.runs)
    found["type_1_error"].shown = outputs.gives("type_1_error")
    return found
