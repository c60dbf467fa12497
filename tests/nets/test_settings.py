import pytest


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"maxit": 5}, "a setting must be one of .*'max_iter'.*got 'maxit'"),
        ({"activation": "sigmoid"}, "activation.* must be one of 'logistic'"),
        ({"loss": abs}, "loss, unless a Loss, must be one of"),
        ({"loss": "cross_entropy"}, "needs a logistic or softmax output"),
        ({"optimizer": "adam"}, "optimizer must be one of 'bfgs'"),
        ({"standardize": "no"}, "standardize must be one of"),
        ({"max_iter": -1}, "max_iter must be a whole number"),
        ({"tol": -1}, "tol must be a finite number"),
        ({"momentum": 1}, "momentum must be below 1"),
        ({"learning_rate": 0}, "learning_rate must be above 0"),
        ({"batch_size": 5}, "batch_size is for backprop"),
        ({"batch_size": 5, "optimizer": "backprop", "loss": "tao"}, "all cases at once"),
        ({"monotone": [1, 0, 0], "output": "softmax"}, "cannot all be monotone"),
        ({"fixed": [0]}, "fixed must map positions"),
    ],
)
def test_bad_setting_is_named(X, y, fit_one, keywords, message):
    with pytest.raises(ValueError, match=message):
        fit_one(X, y, **keywords)
