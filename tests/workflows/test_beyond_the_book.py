"""The studies beyond the book: their data and their tests on known answers, and each run small."""

import importlib
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

from simstudy import Options, Study
from simstudy.analysis import summarize

CHECKOUT = Path(__file__).parents[2]
BOOK = CHECKOUT.parent / "shared" / "data"

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(CHECKOUT / "workflows")
    esl, claims, sensitivity, mixture, remedies = map(
        importlib.import_module, ["esl", "esl_claims", "esl_sensitivity", "mixture", "remedies"]
    )


@pytest.fixture(autouse=True)
def studies_find_each_other(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "workflows")


def rngs(count):
    return [np.random.default_rng(seed) for seed in range(count)]


def values(summary, measure):
    return summary.loc[summary["measure"] == measure, "value"].tolist()


def made_up_runs(error, constant):
    """Two training sets of the claims' design, with the errors that a function gives."""
    names = ["generator", "replicate", "hidden", "decay", "start"]
    cells = itertools.product(["sigmoids", "radial"], range(2), esl.HIDDEN, esl.DECAY, range(3))
    networks = pd.DataFrame([(*c, error(*c)) for c in cells], columns=[*names, "relative_error"])
    constants = pd.DataFrame({"generator": "radial", "replicate": [0, 1], "start": 0})
    constants = constants.assign(method="constant", relative_error=constant)
    return pd.concat([networks.assign(method="network"), constants], ignore_index=True)


def as_the_book_says(generator, replicate, hidden, decay, start):
    if generator == "radial":
        return 5.2 + hidden
    if hidden < 2:
        return 1.7
    growth = {0: 0.2, 0.0005: 0.1, 0.1: 0.001}.get(decay, 0.01)
    return 1.1 + growth * (hidden - 2) + (start == 2)


def against_the_book(generator, replicate, hidden, decay, start):
    if generator == "radial":
        return 5 - 0.1 * hidden
    return 3 - 0.1 * hidden + 10 * decay


def test_every_claim_holds_where_the_errors_are_as_the_book_says():
    verdicts = claims.judge(made_up_runs(as_the_book_says, constant=5.1))
    assert values(verdicts, "holds") == [1] * 9
    assert values(verdicts, "effect") == pytest.approx([0.1, 0.8, 1.2, 0.45, 0.008, 0, 1.1, 1, 0.1])


def test_every_claim_can_fail():
    assert values(claims.judge(made_up_runs(against_the_book, constant=6)), "holds") == [0] * 9


def test_the_training_set_is_the_unit_of_a_claims_error():
    def mixed(generator, replicate, *cell):
        return [as_the_book_says, against_the_book][replicate](generator, replicate, *cell)

    runs = made_up_runs(mixed, constant=[5, 6])
    holds = claims.judge(runs).query("measure == 'holds'")
    assert np.allclose(holds[["value", "mcse"]], 0.5)
    assert (claims.claims(runs) == "0.50 (0.50)").to_numpy().sum() >= 9


def test_the_probes_stand_for_the_normal_distribution():
    assert np.cov(claims.PROBES.T) == pytest.approx(np.eye(2), abs=0.03)
    assert esl.sum_of_sigmoids(claims.PROBES).var() == pytest.approx(0.32652293, rel=0.02)


def test_bias_and_variance_are_recovered_with_honest_errors():
    """300 cells of 30 surfaces, each shifted by 0.5 and by noise of variance 1; Bayes error 2."""
    shifts = np.random.default_rng(0).normal(0.5, 1, (9000, 1))
    cell, replicate = np.divmod(np.arange(9000), 30)
    runs = pd.DataFrame({"hidden": cell, "replicate": replicate, "decay": 0, "noise_var": 2})
    parts = claims.decompose(runs.assign(surface=list(esl.sum_of_sigmoids(claims.PROBES) + shifts)))
    exact = {
        "squared_bias": (0.5**2 / 2, np.sqrt(4 * 0.5**2 / 30 + 2 / (30 * 29)) / 2),
        "variance": (1 / 2, np.sqrt(2 / 29) / 2),
    }
    for measure, (truth, standard_error) in exact.items():
        found = parts[parts["measure"] == measure]
        assert found["value"].mean() == pytest.approx(truth, abs=3 * found["value"].sem())
        assert found["mcse"].mean() == pytest.approx(standard_error, rel=0.1)


def test_the_claims_network_is_the_books_on_the_books_data(tmp_path):
    def run(name, network):
        study = Study(name, seed=1, replicates=1)
        study.generator(esl.sigmoids)
        study.method(hidden=[2], decay=[0.1], options=Options(starts=2, batch=True))(network)
        study.metric(esl.relative_error)
        return study.run(out=tmp_path)["relative_error"].tolist()

    assert claims.study.seed == esl.study.seed
    assert run("claims", claims.network) == run("book", esl.network)


def test_each_run_of_a_mixed_batch_gets_its_own_cap_and_scale():
    data = esl.sigmoids(np.random.default_rng(0))
    shared = [[data["X"]] * 4, [data["y"]] * 4, [10] * 4, [0] * 4]
    settings = ["raw", "standardised"] * 2, [9, 3, 3, 9], ["settled"] * 3 + ["gradient"]
    runs = sensitivity.network(rngs(4), *shared, *settings)
    assert [run["iterations"] for run in runs] == [9, 3, 3, 9]
    assert [run["fit"].output_scale.center[0] == 0 for run in runs] == [True, False] * 2
    assert all(sensitivity.capped(run["fit"]) for run in runs)


def test_ratios_of_geometric_means_are_paired():
    runs = pd.DataFrame(
        {
            "response": ["standardised", "standardised", "raw", "raw"],
            "replicate": [0, 1, 0, 1],
            "relative_error": [1, 100, 2, 200],
        }
    ).assign(generator="radial", hidden=2, decay=0.0)
    means, ratios = sensitivity.geometric_means(runs, "response")
    assert means["standardised"].item() == "10 (23)"
    assert float(ratios["raw"].item().split()[0]) == pytest.approx(2)


def test_the_mixture_has_the_stated_moments():
    draws = [mixture.gaussians(rng) for rng in rngs(100)]
    centres = np.concatenate([draw["centres"] for draw in draws], axis=1)
    assert centres.mean(axis=1) == pytest.approx(np.eye(2), abs=0.1)
    assert centres.var(axis=1) == pytest.approx(np.ones((2, 2)), abs=0.15)
    assert np.bincount(draws[0]["y"]).tolist() == [100, 100]
    X, y = mixture.sample(rngs(1)[0], centres[:, :10], 100_000)
    assert X[y == 1].var(axis=0) == pytest.approx(centres[1, :10].var(axis=0) + 1 / 5, rel=0.02)


def test_the_bayes_rule_agrees_with_scipys_densities():
    data = mixture.gaussians(np.random.default_rng(0))
    zero, one = (
        sum(multivariate_normal(centre, 1 / 5).pdf(data["X"]) for centre in centres)
        for centres in data["centres"]
    )
    found = mixture.BayesRule(data["centres"]).predict(data["X"])
    assert found[:, 1] == pytest.approx(one / (zero + one))


@pytest.mark.skipif(not (BOOK / "mixture_grid.csv").exists(), reason="needs the book's points")
def test_the_books_own_points_give_its_bayes_error_and_nnets_errors():
    train, means, grid = (
        pd.read_csv(BOOK / f"mixture_{n}.csv") for n in ("train", "means", "grid")
    )
    X, lattice = train[["x1", "x2"]].to_numpy(), grid[["x1", "x2"]].to_numpy()

    def error(fit):
        wrong = np.where(fit.predict(lattice)[:, 1] > 0.5, 1 - grid["prob"], grid["prob"])
        return np.average(wrong, weights=grid["marginal"])

    bayes = mixture.BayesRule(np.stack([part[["x1", "x2"]] for _, part in means.groupby("class")]))
    assert bayes.predict(lattice)[:, 1] == pytest.approx(grid["prob"].to_numpy(), abs=1e-6)
    assert error(bayes) == pytest.approx(0.2101, abs=5e-5)
    for decay, nnet in {0: 0.275, 0.02: 0.234}.items():
        runs = mixture.network(rngs(30), [X] * 30, [train["y"].to_numpy()] * 30, [decay] * 30)
        median = np.median([error(run["fit"]) for run in runs])
        print(f"\ndecay {decay}: median error {median:.4f}; nnet {nnet}; Bayes {error(bayes):.4f}")
        assert median == pytest.approx(nnet, abs=0.015)


def test_the_mixtures_figures_show_the_networks_that_were_scored(tmp_path):
    runs = mixture.study.run(replicates=1, out=tmp_path)
    assert (runs["run_status"] == "ok").all()
    for run, fit in mixture.first_fits(runs):
        assert mixture.training_error(fit, np.stack(run.X), run.y) == run.training_error
    for figure in (mixture.boundaries, mixture.weight_maps, mixture.excess_error):
        assert figure(runs).axes


def test_no_remedy_can_see_the_test_set():
    for method in remedies.study.all("method"):
        assert set(method.parameters) <= {"rng", "X", "y"}


def test_a_tie_does_not_beat_the_constant():
    y, y_test = np.array([0.0, 2.0]), np.array([2.0, 4.0])
    for shift, beats in {0: False, 1e-6: False, 1: True}.items():
        fit = remedies.constant(y + shift)["fit"]
        assert remedies.beats_constant(fit, y, None, y_test) == beats


@pytest.mark.filterwarnings("ignore:A fit that is kept")
def test_every_remedy_fits_the_sigmoids_and_is_tabulated():
    rng = np.random.default_rng(0)
    data, rows = esl.sigmoids(rng), []
    given, test = data | {"rng": rng}, (data["X_test"], data["y_test"])
    for method in remedies.study.all("method"):
        fit = method.function(**{name: given[name] for name in method.parameters})["fit"]
        error = esl.relative_error(fit, *test, data["noise_var"])
        rows.append((method.name, error, remedies.beats_constant(fit, data["y"], *test)))
    runs = pd.DataFrame(rows, columns=["method", "relative_error", "beats_constant"])
    assert runs.query("not beats_constant")["method"].tolist() == ["constant"]

    runs = pd.concat([runs.assign(generator=name, replicate=0) for name in remedies.TITLES])
    metrics = ["relative_error", "beats_constant"]
    summary = summarize(runs, ["generator", "method"], metrics=metrics, reference="constant")
    table = remedies.errors_table(summary).set_index("Method")
    assert table.loc["Projection pursuit", "Radial, share that beat it"].startswith("1 ")
