"""Any list of fits: sort them into batches of one shape, and train each batch."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import ceil
from typing import Any

import numpy as np

from simstudy.nets.checks import check_amount, check_hidden, check_vector
from simstudy.nets.data import Data
from simstudy.nets.fit import Fit
from simstudy.nets.lanes import Array, lane_arithmetic
from simstudy.nets.network import Network
from simstudy.nets.objective import Objective, block_size
from simstudy.nets.optimizers import choose_optimizer
from simstudy.nets.settings import Settings
from simstudy.nets.training import LaneResult, train

BATCH_FLOATS = 1_500_000  # a batch works in 12 MB, which a processor's last cache can hold


@dataclass
class Request:
    """One fit to make."""

    data: Data
    network: Network
    hidden: int | tuple[int, ...]
    decay: float
    rng: np.random.Generator
    weights: Array | None


def fit_many(
    X: Sequence[Any],
    y: Sequence[Any],
    hidden: Sequence[int | Sequence[int]],
    decay: Sequence[float],
    rng: Sequence[np.random.Generator],
    *,
    case_weights: Sequence[Any] | None = None,
    validation: Sequence[Any] | None = None,
    start_weights: Sequence[Any] | None = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> list[Fit]:
    """Fit a network for each entry of the sequences, and return the fits in that order.

    X, y: (cases, inputs) and (cases,) or (cases, outputs). Pass the same objects for all the fits
        of a data set, and it is prepared once. Data sets may differ in shape.
    hidden: the number of hidden units, or a tuple with one a layer. 0 is no hidden layer and no
        penalty, whatever the decay: plain least squares. () is no hidden layer, with the penalty.
    decay: the strength of the penalty.
    rng: draws the start and the order of any mini-batches. The start is uniform on [-0.7, 0.7];
        beyond 400 weights, the bound for a unit with k weights is 1 / sqrt(k).
    case_weights: None or a weight a row. A weight of 2 counts a row twice and 0 leaves it out, in
        standardising too: this is how folds and bootstrap samples share a batch.
    validation: None or a boolean a row. The marked rows are not trained on, and stop the fit
        early: see `patience` in `Settings`.
    start_weights: None or a vector, to start from in place of the random draw.
    progress: called now and then with the share of the work that is done, and last with 1.
    settings: the fields of `Settings`, such as `max_iter=1000` and `standardize=True`.
    """
    shared = Settings.from_keywords(settings)
    entries = _entries(
        X=X,
        y=y,
        case_weights=case_weights,
        validation=validation,
        hidden=hidden,
        decay=decay,
        rng=rng,
        start_weights=start_weights,
    )
    requests = list(_requests(entries, shared))
    fits: dict[int, Fit] = {}
    for batch in _batches(requests, shared):
        report = progress and partial(_report, progress, len(fits), len(requests))
        with lane_arithmetic():
            for lane, result in _train([requests[i] for i in batch], shared, report):
                fits[batch[lane]] = _fit(requests[batch[lane]], result, shared)
    if progress:
        progress(1.0)
    return [fits[i] for i in range(len(requests))]


def _report(progress: Callable[[float], None], before: int, total: int, lanes: float) -> None:
    progress((before + lanes) / total)


def _entries(**columns: Any) -> list[tuple[Any, ...]]:
    for name, column in columns.items():
        if column is None and name in ("case_weights", "validation", "start_weights"):
            columns[name] = [None] * len(columns["X"])
        elif not hasattr(column, "__len__") or len(column) != len(columns["X"]):
            raise ValueError(f"{name} must be a sequence with one entry a fit, as many as X has")
    return list(zip(*columns.values(), strict=True))


def _requests(entries: list[tuple[Any, ...]], settings: Settings) -> Iterator[Request]:
    prepared: dict[tuple[int, ...], Data] = {}
    tables: dict[int, Array] = {}  # so that folds share any converted copy of X
    shaped = cache(partial(Network, activation=settings.chosen_activation))
    for X, y, case_weights, validation, hidden, decay, rng, weights in entries:
        key = id(X), id(y), id(case_weights), id(validation)
        if key not in prepared:
            table = tables.get(id(X), X)
            prepared[key] = Data(table, y, case_weights, validation, settings)
            tables[id(X)] = prepared[key].X
        data, layers = prepared[key], check_hidden(hidden)
        network = shaped((data.inputs, *layers, data.outputs))
        if not isinstance(rng, np.random.Generator):
            raise ValueError(f"each rng must be a numpy.random.Generator; got {rng!r}")
        if weights is not None:
            weights = check_vector("start_weights", weights, network.n_weights, "weight")
        hidden = layers if np.iterable(hidden) else int(hidden)
        yield Request(data, network, hidden, check_amount("decay", decay), rng, weights)


def _batches(requests: list[Request], settings: Settings) -> Iterator[Array]:
    """Positions of requests that can be trained together within the memory of a batch."""
    groups = defaultdict(list)
    for i, request in enumerate(requests):
        groups[request.network.sizes, request.data.kind].append(i)
    for group in groups.values():
        # Neighbouring decays take about as many iterations, so their lanes end together.
        group.sort(key=lambda i: requests[i].decay)
        lanes = max(BATCH_FLOATS // _floats_per_lane(requests[group[0]], settings), 1)
        yield from np.array_split(group, ceil(len(group) / lanes))


def _floats_per_lane(request: Request, settings: Settings) -> int:
    network, data = request.network, request.data
    optimizer = choose_optimizer(settings.optimizer, network)
    signals = 3 * block_size(network, data, settings) * sum(network.sizes[1:])
    cases = data.cases * (data.outputs + 2 + (0 if data.raw else data.inputs))
    return optimizer.floats_per_lane(network) + signals + cases


def _train(
    batch: list[Request], settings: Settings, report: Callable[[float], None] | None
) -> Iterator[tuple[int, LaneResult]]:
    network = batch[0].network
    decay = np.array([0.0 if each.hidden == 0 else each.decay for each in batch])
    objective = Objective(network, [each.data for each in batch], decay, settings)
    start = objective.constraints.parameters(np.stack([_start(each, settings) for each in batch]))
    rngs = np.fromiter((each.rng for each in batch), object)
    optimizer = choose_optimizer(settings.optimizer, network)
    return train(optimizer(objective, start, rngs, settings), report)


def _start(request: Request, settings: Settings) -> Array:
    if request.weights is not None:
        return request.weights
    model = settings.output, settings.chosen_loss, settings.optimizer
    if request.hidden == 0 and model == ("linear", "squared_error", "bfgs"):
        return request.data.least_squares
    weights = request.network.draw(request.rng)
    if settings.standardize and (constant := request.data.input_scale.constant).any():
        # Such an input is read as 0, so training would never move its weights.
        request.network.layers(weights[None])[0][..., 1:][..., constant] = 0.0
    return weights


def _fit(request: Request, result: LaneResult, settings: Settings) -> Fit:
    return Fit(
        hidden=request.hidden,
        decay=request.decay,
        start=0,
        network=request.network,
        output=settings.output,
        input_scale=request.data.input_scale,
        output_scale=request.data.output_scale,
        vector_response=request.data.vector_response,
        **result._asdict(),
    )
