"""Do past abortions predict infertility? A small network on a case-control study.

python examples/infertility.py [FOLDER]
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from simstudy.models import NetClassifier, assess, confusion, cross_validate, learning_curve
from simstudy.models.pictures import plot_generalized_weights, plot_learning_curve, plot_network
from simstudy.report import save


def main(folder="figures/examples"):
    women = pd.read_csv(Path(__file__).parent / "data" / "infert.csv")
    X, y = women[["age", "parity", "induced", "spontaneous"]], women["case"]
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=200, stratify=y, random_state=0
    )

    print("Size and decay, by 10-fold cross-validation on the training rows:")
    grid = cross_validate(
        NetClassifier(), X_train, y_train, hidden=[1, 2, 4], decay=[0.03, 0.1, 0.3]
    )
    print(grid.round(3).to_string(index=False))

    model = NetClassifier(grid["hidden"][0], decay=grid["decay"][0], starts=5)
    model.fit(X_train, y_train)
    print("\nThe best of them on the 48 test rows:")
    print(confusion(y_test, model.predict(X_test)))
    print(f"\nAIC {model.aic(X_train, y_train):.1f}, BIC {model.bic(X_train, y_train):.1f}")

    print("\nDoes a network beat logistic regression here?")
    assess(NetClassifier(hidden=4), X, y)

    save(plot_network(model), Path(folder, "infertility-network"))
    save(plot_generalized_weights(model, X_train), Path(folder, "infertility-effects"))
    save(plot_learning_curve(learning_curve(model, X, y)), Path(folder, "infertility-learning"))
    print(f"\nThe pictures are in {folder}")


if __name__ == "__main__":
    main(*sys.argv[1:])
