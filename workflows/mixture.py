"""ESL's figures 11.4 and 11.5: a network classifies a Gaussian mixture, with decay and without."""

import numpy as np

from simstudy import Options, Study, nets, report

study = Study(
    "mixture",
    seed=1,
    replicates=200,  # Each has its own centres. The book draws one.
    aim="How close to the Bayes error does weight decay bring a classifier with ten hidden units?",
    reference="bayes_rule",
)

N_TRAIN, N_TEST = 100, 5000  # Points a class.
CENTRES, VARIANCE = 10, 1 / 5
NETWORK = {"output": "softmax", "loss": "cross_entropy", "standardize": False}
TITLES = {0: "No weight decay", 0.02: "Weight decay 0.02"}


def sample(rng, centres, n):
    """n points of each class: a random centre of the class, plus Gaussian noise."""
    y = np.repeat([0, 1], n)
    return rng.normal(centres[y, rng.integers(CENTRES, size=2 * n)], np.sqrt(VARIANCE)), y


@study.generator(options=Options(keep=["centres", "X", "y"]))
def gaussians(rng):
    """Class 0 has ten centres from N((1, 0), I), and class 1 has ten from N((0, 1), I)."""
    centres = rng.normal([[[1, 0]], [[0, 1]]], size=(2, CENTRES, 2))
    (X, y), (X_test, y_test) = sample(rng, centres, N_TRAIN), sample(rng, centres, N_TEST)
    return {"centres": centres, "X": X, "y": y, "X_test": X_test, "y_test": y_test}


class BayesRule:
    """The true probabilities of the two classes."""

    def __init__(self, centres):
        self.centres = centres

    def predict(self, X):
        distances = np.sum((X[:, None, None, :] - self.centres) ** 2, axis=-1)
        densities = np.exp(-distances / (2 * VARIANCE)).sum(axis=-1)
        return densities / densities.sum(axis=1, keepdims=True)


@study.method
def bayes_rule(centres):
    """The best possible classifier, which knows the centres. Its test error is the Bayes error."""
    return {"fit": BayesRule(centres)}


@study.method(decay=[0, 0.02], options=Options(starts=5, batch=True, keep=["weights"]))
def network(rng, X, y, decay):
    """Ten logistic units on the raw inputs, with softmax outputs and cross-entropy."""
    fits = nets.fit_many(X, [np.eye(2)[each] for each in y], [10] * len(X), decay, rng, **NETWORK)
    return [{"fit": fit, "weights": fit.weights, "converged": fit.converged} for fit in fits]


@study.metric
def training_error(fit, X, y):
    """The share of the training points that are misclassified."""
    return np.mean(fit.predict(X).argmax(axis=1) != y)


@study.metric
def test_error(fit, X_test, y_test):
    """The share of the test points that are misclassified."""
    return np.mean(fit.predict(X_test).argmax(axis=1) != y_test)


def first_fits(runs):
    """The first start on the first training set, at each decay: the run and its network."""
    first = runs.query("method == 'network' and replicate == 0 and start == 0")
    for run in first.itertuples():
        arguments = [np.stack(run.X)], [np.eye(2)[run.y]], [10], [0], [np.random.default_rng(0)]
        (fit,) = nets.fit_many(*arguments, start_weights=[run.weights], max_iter=0, **NETWORK)
        yield run, fit


@study.figure
def boundaries(runs):
    """The first training set: the network's boundary and the Bayes boundary (figure 11.4)."""
    bayes_error = runs.query("method == 'bayes_rule' and replicate == 0")["test_error"].item()
    figure = report.new_figure(height=3.9)
    for axes, (run, fit) in zip(figure.subplots(1, 2, sharey=True), first_fits(runs), strict=True):
        X, bayes = np.stack(run.X), BayesRule(np.array([np.stack(each) for each in run.centres]))
        x1, x2 = np.meshgrid(*np.linspace(X.min(axis=0) - 0.3, X.max(axis=0) + 0.3, 300).T)
        lattice = np.column_stack([x1.ravel(), x2.ravel()])
        fitted, true = (rule.predict(lattice)[:, 1].reshape(x1.shape) for rule in (fit, bayes))
        axes.contourf(x1, x2, fitted, [-1, 0.5, 2], colors=report.PALETTE[:2], alpha=0.1)
        for k, marker in enumerate("o^"):
            axes.plot(*X[run.y == k].T, marker, markerfacecolor="none", label=f"Class {k}")
        for p, name, color, dash in [(fitted, "Network", "k", "-"), (true, "Bayes", "m", "--")]:
            axes.contour(x1, x2, p, [0.5], colors=color, linestyles=dash)
            axes.plot([], [], color + dash, label=f"{name} boundary")
        rates = f"training {run.training_error:.3f}, test {run.test_error:.3f}"
        title = f"{TITLES[run.decay]}\nError: {rates}, Bayes {bayes_error:.3f}"
        axes.set(title=title, xlabel="$X_1$", ylabel="$X_2$", aspect="equal")
        axes.label_outer()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


@study.figure
def weight_maps(runs):
    """The weights of those two networks, each on its own colour scale (figure 11.5)."""
    figure = report.new_figure(height=2.8)
    grid = figure.subplots(2, 2, sharex=True, height_ratios=[2, 3])
    for (upper, lower), (run, fit) in zip(grid.T, first_fits(runs), strict=True):
        hidden, output = fit.layers
        limit = np.abs(fit.weights).max()
        look = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit, "aspect": "auto"}
        upper.imshow(output, **look)
        upper.set(title=TITLES[run.decay], yticks=[0, 1], yticklabels=["To class 0", "To class 1"])
        tiles = lower.imshow(hidden.T, extent=(0.5, 10.5, 2.5, -0.5), **look)
        lower.set_yticks([0, 1, 2], ["Bias", "From $X_1$", "From $X_2$"])
        lower.set_xticks(range(11), ["Bias", *range(1, 11)], size=7)
        lower.set(xlabel="Hidden unit", xlim=(-0.5, 10.5))
        figure.colorbar(tiles, ax=[upper, lower])
    return figure


@study.figure
def excess_error(runs):
    """Test error less the Bayes error of the same mixture, over the training sets and starts."""
    bayes = runs.query("method == 'bayes_rule'").set_index("replicate")["test_error"]
    fits = runs.query("method == 'network'")
    fits = fits.assign(excess=fits["test_error"] - fits["replicate"].map(bayes))
    labels = {"xlabel": "Weight decay", "ylabel": "Test error less Bayes error"}
    return report.boxplot(fits, "decay", "excess", lines={"Bayes rule": 0}, **labels)
