"""The worked example of Morris, White and Crowther (2019): three models for a survival trial."""

import numpy as np

from simstudy import Study

study = Study(
    "survival",
    seed=1,
    replicates=1600,
    aim="What does the wrong baseline hazard cost in a trial, and what does leaving it free cost?",
    reference="weibull",
    labels={
        "n": "Patients",
        "gamma": r"Shape $\gamma$",
        "exponential": "Exponential",
        "weibull": "Weibull",
        "cox": "Cox",
    },
)
LOG_HAZARD_RATIO, RATE, YEARS = -0.5, 0.1, 5


@study.generator(n=[300, 500], gamma=[1, 1.5])
def trial(rng, n, gamma):
    """Weibull times, exponential if the shape is 1, with proportional hazards. All are censored
    at five years. The authors' published estimates are for 300 patients."""
    treated = rng.random(n) < 0.5
    time = (rng.exponential(size=n) / (RATE * np.exp(LOG_HAZARD_RATIO * treated))) ** (1 / gamma)
    return {
        "treated": treated,
        "time": np.minimum(time, YEARS),
        "died": time < YEARS,
        "truth": LOG_HAZARD_RATIO,
    }


def newton(derivatives, start):
    """Maximise a log likelihood, given its score and information. The first parameter is ours."""
    theta = np.array(start, float)
    for _ in range(25):
        score, information = derivatives(theta)
        variance = np.linalg.inv(np.atleast_2d(information))
        theta += (step := variance @ np.atleast_1d(score))
        if abs(step).max() < 1e-8:
            return {"estimate": theta[0], "se": np.sqrt(variance[0, 0])}
    raise RuntimeError("The fit did not converge.")


@study.method
def exponential(treated, time, died):
    """A constant hazard: deaths over the time at risk, in each arm."""
    deaths, at_risk = np.bincount(treated, died), np.bincount(treated, time)
    rates = deaths / at_risk
    return {"estimate": np.log(rates[1] / rates[0]), "se": np.sqrt(np.sum(1 / deaths))}


@study.method
def weibull(treated, time, died):
    """A Weibull baseline hazard, by maximum likelihood."""
    X, deaths = np.column_stack([treated, np.ones(len(time)), np.log(time)]), died.sum()

    def derivatives(theta):  # The log hazard ratio, the log rate and the shape.
        cumulative = np.exp(X @ theta)
        score = X.T @ (died - cumulative) + [0, 0, deaths / theta[2]]
        return score, (X.T * cumulative) @ X + np.diag([0, 0, deaths / theta[2] ** 2])

    return newton(derivatives, [0, np.log(deaths / time.sum()), 1])


@study.method
def cox(treated, time, died):
    """Any baseline hazard, by partial likelihood. No two deaths are tied."""
    latest_first = np.argsort(-time)
    treated, died = treated[latest_first], died[latest_first]
    treated_at_risk, controls_at_risk = np.cumsum(treated)[died], np.cumsum(~treated)[died]

    def derivatives(theta):
        risk = treated_at_risk * np.exp(theta[0])
        share = risk / (risk + controls_at_risk)
        return np.sum(treated[died] - share), np.sum(share * (1 - share))

    return newton(derivatives, [0])
