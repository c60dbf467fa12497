"""Any list of requests: sort them into batches of one shape, and train each batch."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from math import ceil

import numpy as np

from simstudy.nets.fit import Fit
from simstudy.nets.lanes import Array, lane_arithmetic
from simstudy.nets.objective import Objective, block_size
from simstudy.nets.optimizers import choose_optimizer
from simstudy.nets.requests import FitRequest
from simstudy.nets.settings import Settings
from simstudy.nets.training import LaneResult, train

BATCH_BYTES = 12_000_000  # what a processor's last cache can hold

Progress = Callable[[float], None] | None


def fit_requests(requests: list[FitRequest], settings: Settings, progress: Progress) -> list[Fit]:
    """Train every request. The few for which float32 did not suffice start again in float64."""
    results = _train_all(requests, settings, progress)
    again = [i for i, result in results.items() if result.ending == "imprecise"]
    redone = _train_all([requests[i].in_double() for i in again], settings, None)
    results |= {again[i]: result for i, result in redone.items()}
    if progress:
        progress(1.0)
    return [_fit(request, results[i], settings) for i, request in enumerate(requests)]


def _train_all(
    requests: list[FitRequest], settings: Settings, progress: Progress
) -> dict[int, LaneResult]:
    results: dict[int, LaneResult] = {}
    for batch in _batches(requests, settings):
        report = progress and partial(_report, progress, len(results), len(requests))
        with lane_arithmetic():
            trained = _train([requests[i] for i in batch.tolist()], settings, report)
        results.update(zip(batch.tolist(), trained, strict=True))
    return results


def _report(progress: Callable[[float], None], before: int, total: int, lanes: float) -> None:
    progress((before + lanes) / total)


def _batches(requests: list[FitRequest], settings: Settings) -> Iterator[Array]:
    """Positions of requests that can be trained together within the memory of a batch."""
    groups = defaultdict(list)
    for i, request in enumerate(requests):
        groups[request.network.sizes, request.data.kind, request.precision].append(i)
    for group in groups.values():
        # Neighbouring decays take about as many iterations, so their lanes end together.
        group.sort(key=lambda i: requests[i].decay)
        lanes = max(BATCH_BYTES // _bytes_per_lane(requests[group[0]], settings), 1)
        yield from np.array_split(group, ceil(len(group) / lanes))


def _bytes_per_lane(request: FitRequest, settings: Settings) -> int:
    network, data = request.network, request.data
    optimizer = choose_optimizer(settings.optimizer, network)
    signals = 3 * block_size(network, data, settings) * sum(network.sizes[1:])
    cases = data.cases * (data.outputs + 2 + (0 if data.raw else data.inputs))
    floats = optimizer.floats_per_lane(network) + signals + cases
    return floats * np.dtype(request.precision).itemsize


def _train(batch: list[FitRequest], settings: Settings, report: Progress) -> list[LaneResult]:
    network, precision = batch[0].network, batch[0].precision
    decay = np.array([0.0 if each.hidden == 0 else each.decay for each in batch])
    objective = Objective(network, [each.data for each in batch], decay, settings, precision)
    start = objective.constraints.parameters(np.array([each.weights for each in batch]))
    rngs = np.fromiter((each.rng for each in batch), object)
    optimizer = choose_optimizer(settings.optimizer, network)
    return train(optimizer(objective, start, rngs, settings), report)


def _fit(request: FitRequest, result: LaneResult, settings: Settings) -> Fit:
    return Fit(
        hidden=request.hidden,
        decay=request.decay,
        start=request.start,
        network=request.network,
        output=settings.output,
        input_scale=request.data.input_scale,
        output_scale=request.data.output_scale,
        vector_response=request.data.vector_response,
        **result._asdict(),
    )
