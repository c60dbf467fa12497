"""What a summary shows, by fixed rules and in plain words."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from simstudy.analysis import evidence
from simstudy.analysis.digits import format_estimate
from simstudy.analysis.losses import cautions, lost_runs
from simstudy.analysis.view import SummaryView
from simstudy.analysis.wording import Finding, Kind, clauses, listed, sentence
from simstudy.measures import nominal_size

FALSE_ALARMS = 0.02  # The chance that a study with nothing to find reports something.
LARGE_DESIGN = 24  # Cells.
LEAST_SHARE = 0.05  # Of a measure's variation, for a factor to be named.
MOST_USERS_MEASURES = 6
MOST_EXPLAINED = 3  # Measures whose factors are ranked.


@np.errstate(all="ignore")
def findings(
    summary: pd.DataFrame,
    *,
    compare: str | Sequence[str] = ("method",),
    level: float = 0.95,
    metrics: Collection[str] = (),
    labels: Mapping[str, str] | None = None,
) -> list[Finding]:
    """What a summary shows beyond Monte Carlo error, and what its numbers have lost.

    The rules allow for the number of cells: a study with nothing to find reports something at
    most about one time in fifty.

    Parameters
    ----------
    summary : DataFrame
        What `summarize` returns.
    compare, level
        As given to `summarize`.
    metrics : collection of str
        The names of the study's metrics and own measures. They are needed only to tell one that
        is called, say, `coverage` from the built-in measure.
    labels : dict of str to str, optional
        What to call factors, methods, generators, estimands and measures.

    Returns
    -------
    list of Finding
        Bias, coverage and type I error; the best methods; the factors that matter most; the checks
        that found nothing; and then losses and cautions.

    Examples
    --------
    >>> from simstudy.analysis import summarize
    >>> runs = pd.DataFrame({"method": "a", "estimate": [1.0, 2.0] * 50, "truth": 0.0})
    >>> findings(summarize(runs, "method"))[0].sentence
    'Biased: a (1.500).'
    """
    return [] if summary.empty else judge(SummaryView(summary, compare, metrics, labels), level)


def judge(view: SummaryView, level: float) -> list[Finding]:
    """The findings of a summary that is already in view."""
    return [*Rules(view, level).findings(), *lost_runs(view), *cautions(view)]


class Rules:
    """Every test that the rules make of a summary, held against one threshold for them all."""

    def __init__(self, view: SummaryView, level: float) -> None:
        self.view, self.level, self.size = view, level, nominal_size(level)
        self.bias = evidence.of_bias(view)
        self.coverage = evidence.of_proportion(view, view.built_in("coverage"), level)
        self.type_1 = evidence.of_proportion(view, view.built_in("type_1_error"), self.size)
        self.power = view.built_in("power")
        mse, spread = view.built_in("mse"), view.built_in("empirical_se")
        self.accuracy = mse if mse in view.measures else spread
        users = view.users_measures[:MOST_USERS_MEASURES]
        ranked = [(self.accuracy, 1), (self.accuracy, -1), (self.power, -1)]
        ranked += [(measure, sign) for measure in users for sign in (1, -1)]
        self.leads = {
            (name, sign): evidence.of_lead(view, name, sign, self._eligible(name))
            for name, sign in ranked
            if name in view.measures and view.compare
        }
        self.effects = {
            name: evidence.of_factors(view, name, name == self.accuracy, self._eligible(name))
            for name in [self.accuracy, view.built_in("coverage"), self.power, *users]
            if self._is_large(name)
        }
        scores = [self.bias, self.coverage, self.type_1, *self.leads.values()]
        tests = sum(int(np.count_nonzero(~np.isnan(z))) for z in scores)
        tests += sum(effect.pairs for effects in self.effects.values() for effect in effects)
        self.threshold = -NormalDist().inv_cdf(FALSE_ALARMS / max(tests, 1) / 2)

    def _eligible(self, measure: str) -> np.ndarray:
        """To reject a true null more often is not to have more power."""
        under_null = self.view.rows(self.view.built_in("type_1_error")) >= 0
        return ~(under_null & (measure == self.power))

    def _is_large(self, measure: str) -> bool:
        has = ~np.isnan(self.view.by_cell(measure, self.view.value))
        factors = [name for name in self.view.codes if name != "estimand"]
        cells = len(np.unique(self.view.groups(factors)[has])) if has.sum() >= LARGE_DESIGN else 0
        return cells >= LARGE_DESIGN and len(set(self.view.varying(has)) - {"estimand"}) > 1

    def findings(self) -> Iterator[Finding]:
        clear = []  # What was looked for and not found.
        if not (abs(self.bias) > self.threshold).any():
            clear += ["is biased"] * _judged(self.bias)
        yield from self._departure("Biased", "bias", "bias", abs(self.bias), "up to")
        checks: list[tuple[Kind, str, np.ndarray, float]] = [
            ("coverage", "coverage", self.coverage, self.level),
            ("size", "type_1_error", self.type_1, self.size),
        ]
        for kind, measure, z, nominal in checks:
            label = self.view.measure_label(self.view.built_in(measure))
            for sign, side, bound in ((-1, "below", "down to"), (1, "above", "up to")):
                head = f"{label} {side} the nominal {nominal:g}"
                yield from self._departure(head, kind, measure, sign * z, bound)
            if _judged(z) and not (abs(z) > self.threshold).any():
                clear.append(f"misses the nominal {self._label(self.view.built_in(measure))}")
        tied = []
        for measure in dict.fromkeys(name for name, _ in self.leads):
            leads = {sign: z for (name, sign), z in self.leads.items() if name == measure}
            if finding := self._best(measure, leads):
                yield finding
            elif any(map(_judged, leads.values())):
                tied.append(self._label(measure))
        clear += [f"is best on {listed(tied, 'or')}"] * bool(tied)
        yield from list(self._factors())[:MOST_EXPLAINED]
        if clear:
            text = f"Nothing beyond Monte Carlo error shows that a method {listed(clear, 'or')}."
            yield Finding(text, "nothing")

    def _label(self, measure: str) -> str:
        """Without a truth, a rejection may be right or wrong, so the rate is not called power."""
        with_truth = {"type_1_error", "median_error", "miss_below"} & set(self.view.measures)
        if measure == self.power and not with_truth:
            return "rejection rate"
        return self.view.measure_label(measure, within_sentence=True)

    def _departure(
        self, head: str, kind: Kind, measure: str, z: np.ndarray, bound: str
    ) -> Iterator[Finding]:
        view, found = self.view, z > self.threshold
        if not found.any():
            return
        name = view.built_in(measure)
        rows, value = view.rows(name), view.by_cell(name, view.value)

        def detail(cell: int, several: bool) -> str:
            number = format_estimate(value[cell], view.mcse[rows[cell]]).partition(" ")[0]
            words = "down to" if kind == "bias" and value[cell] < 0 else bound
            return f"{words} {number}" if several else number

        severity = abs(value - (view.record(name).target(self.level) or 0))
        text = sentence(head, clauses(view, found, ~np.isnan(z), severity, detail))
        yield Finding(text, kind, name, tuple(rows[found].tolist()))

    def _best(self, measure: str, leads: dict[int, np.ndarray]) -> Finding | None:
        """Both ends are named: the best may tie, and a user's measure may be better either way."""
        view, method = self.view, self.view.groups(self.view.compare)
        texts: list[str] = []
        rows = []
        for sign, z in leads.items():
            found, among = z > self.threshold, ~np.isnan(z)
            if not found.any() or (texts and len(np.unique(method[among])) == 2):
                continue
            wins = np.bincount(method, found)[method]
            head = f"{'Lowest' if sign == 1 else 'Highest'} {self._label(measure)}"
            texts.append(sentence(head, clauses(view, found, among, wins, subject=view.compare)))
            too_often = np.isin(method, method[self.type_1 > self.threshold])
            if measure == self.power and (found & too_often).any():
                cells = np.unique(method[found & too_often], return_index=True)[1]
                firsts = np.flatnonzero(found & too_often)[cells].tolist()
                who = [view.name(cell, view.compare) for cell in firsts]
                texts.append(f"But the type I error of {listed(who, most=3)} is too high.")
            rows += view.rows(measure)[found].tolist()
        return Finding(" ".join(texts), "best", measure, tuple(rows)) if texts else None

    def _factors(self) -> Iterator[Finding]:
        for measure, effects in self.effects.items():
            clear = [e for e in effects if e.z > self.threshold and e.share >= LEAST_SHARE]
            if clear:
                first, *rest = sorted(clear, key=lambda effect: -effect.share)[:3]
                scale = ", on a log scale" * (measure == self.accuracy)
                text = (
                    f"For {self._label(measure)}, {self.view.label(first.factor)} matters most "
                    f"({first.share:.0%} of the variation between cells{scale})"
                )
                others = listed([f"{self.view.label(e.factor)} ({e.share:.0%})" for e in rest])
                yield Finding(f"{text}, then {others}." if rest else f"{text}.", "factors", measure)


def _judged(z: np.ndarray) -> bool:
    return not np.isnan(z).all()
