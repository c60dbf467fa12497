import pytest
from sklearn.utils.estimator_checks import check_estimator

from simstudy.models import NetClassifier, NetRegressor, ProjectionPursuit, RadialBasisNetwork


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        NetRegressor(2, max_iter=20),
        NetClassifier(2, max_iter=20),
        ProjectionPursuit(max_terms=2),
        RadialBasisNetwork(sharpness=0.01),
    ],
    ids=lambda model: type(model).__name__,
)
def test_scikit_learns_checks(model):
    check_estimator(model)
