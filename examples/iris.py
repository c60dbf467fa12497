"""Iris: look at the data, tell setosa from the rest, then all three species apart.

python examples/iris.py [FOLDER]
"""

import sys
from itertools import combinations
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from simstudy.models import NetClassifier, confusion
from simstudy.models.pictures import plot_boundary, plot_network, plot_weights
from simstudy.report.labels import add_legend
from simstudy.report.style import PALETTE, new_figure, save, style


@style()
def pairs(X, species):
    figure = new_figure(6, 5.6)
    cells = figure.add_gridspec(3, 3)
    for (column, across), (row, down) in combinations(enumerate(X), 2):
        axes = figure.add_subplot(cells[row - 1, column])
        axes.set(xlabel=across, ylabel=down)
        axes.label_outer()
        dots = [
            (axes.scatter(flowers[across], flowers[down], s=7, lw=0, alpha=0.7), name)
            for name, flowers in X.groupby(species)
        ]
    add_legend(figure, dots)
    return figure


@style()
def parallel_coordinates(X, species):
    figure = new_figure(6, 3)
    axes = figure.subplots()
    lines = [
        (axes.plot(X.columns, flowers.T.to_numpy(), color=color, lw=0.7, alpha=0.5)[0], name)
        for color, (name, flowers) in zip(PALETTE, X.groupby(species), strict=False)
    ]
    axes.set_ylabel("cm")
    axes.grid(axis="x")
    add_legend(figure, lines)
    return figure


def main(folder="figures/examples"):
    X = pd.read_csv(Path(__file__).parent / "data" / "iris.csv")
    species = X.pop("Species")
    save(pairs(X, species), Path(folder, "iris-pairs"))
    save(parallel_coordinates(X, species), Path(folder, "iris-parallel"))
    X_train, X_test, y_train, y_test = train_test_split(
        X, species, test_size=50, stratify=species, random_state=0
    )

    for hidden in 3, 5, (3, 3):
        model = NetClassifier(hidden, decay=0.01).fit(X_train, y_train == "setosa")
        accuracy = model.score(X_test, y_test == "setosa")
        print(f"Setosa against the rest, hidden={hidden}: test accuracy {accuracy:.2f}")

    deep = NetClassifier((5, 7, 5), decay=0.01, starts=3).fit(X_train, y_train)
    print("\nThree species, hidden=(5, 7, 5):")
    print(confusion(y_test, deep.predict(X_test)))
    save(plot_network(deep), Path(folder, "iris-network"))
    save(plot_weights(deep), Path(folder, "iris-weights"))

    petals = X[["Petal.Length", "Petal.Width"]]
    flat = NetClassifier(5, decay=0.01).fit(petals, species)
    save(plot_boundary(flat, petals, species), Path(folder, "iris-boundary"))
    print(f"\nThe pictures are in {folder}")


if __name__ == "__main__":
    main(*sys.argv[1:])
