"""`Study`: a study's definition, with the methods that run it from Python."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import pandas as pd

from simstudy.study.definition import Definition
from simstudy.study.roles import whole_number
lazy from simstudy.engine import inline
lazy from simstudy.engine.failures import failure_notice
lazy from simstudy.engine.handover import pool_for
lazy from simstudy.engine.inline import InlineReport
lazy from simstudy.engine.process import usable_cores
lazy from simstudy.engine.supervisor import Supervisor, Wishes, say


class Study(Definition):
    """A simulation study: generators make data, methods analyse it, metrics score the results.

    Arguments are wired by name. A function may take `rng`, `replicate`, any factor that is set by
    then, and any output of the functions before it.

    Parameters
    ----------
    name : str
        Names the folders under `results/` and `figures/`.
    seed : int, default 1
        Decides every random stream.
    replicates : int, default 1000
        The data sets for each generator setting.
    aim : str
        A sentence for the report.
    level : float, default 0.95
        Of the intervals that simstudy makes, and of tests.
    null : float or dict, default 0
        The value that tests are against, or one for each estimand.
    reference : str or dict, optional
        The method that the others are compared with: a name, or a dict with its levels.
    timeout : float, optional
        The seconds that one call of a function may take.
    store_data : bool, default False
        Whether to write every data set to Parquet too.
    labels : dict, optional
        What figures and tables call the factors, methods and measures. May hold $mathematics$.
    default_figures : bool, default False
        Whether to draw the default figures beside the study's own.

    Examples
    --------
    >>> study = Study("centre", replicates=100)
    >>> @study.generator(n=[20, 100])
    ... def normal(rng, n):
    ...     return {"x": rng.normal(size=n), "truth": 0.0}
    >>> @study.method
    ... def mean(x):
    ...     return {"estimate": x.mean()}
    """

    def run(
        self,
        *,
        replicates: int | None = None,
        seed: int | None = None,
        out: str | Path = ".",
        jobs: int = 1,
        keep_going: bool = False,
        retry_failed: bool = False,
        check: bool = True,
    ) -> pd.DataFrame:
        """Compute and store what is missing, as `simstudy run` does, but draw no report.

        Parameters
        ----------
        replicates, seed : int, optional
            In place of the study's own.
        out : str or Path, default "."
            Where `results/` goes.
        jobs : int, default 1
            How many worker processes compute at once. It changes no number.
        keep_going : bool, default False
            Go on although a function fails in every run that the pilot tries.
        retry_failed : bool, default False
            Compute the failed runs again.
        check : bool, default True
            Recompute a few stored runs before reusing them.

        Returns
        -------
        pandas.DataFrame
            The table of runs.

        Examples
        --------
        >>> runs = study.run(replicates=200, jobs=4)  # doctest: +SKIP
        """
        wishes = Wishes(keep_going=keep_going, check=check, retry_failed=retry_failed)
        with self._supervisor(out, jobs) as supervisor, supervisor.claim():
            replicates, until = supervisor.replicates(seed, replicates)
            design = supervisor.design(seed, replicates, wishes)
            supervisor.update(design, wishes, until)
            say(filter(None, [failure_notice(self, design.out)]))
            return pd.read_parquet(design.results / "runs.parquet")

    def data(self, replicate: int = 0, **levels: Any) -> dict[str, Any]:
        """One data set, exactly as the runs see it.

        Parameters
        ----------
        replicate : int, default 0
        **levels
            Enough of the generator's factors to single out one setting, and `generator`, its name,
            if the study has several. `seed` and `out` are as for `run`, unless they name factors.

        Returns
        -------
        dict
            What the generator returns.

        Examples
        --------
        >>> study.data(replicate=3, n=20)["x"].shape  # doctest: +SKIP
        (20,)
        """
        factors = {name for role in self.all("generator") for name in role.factors}
        given = {n: levels.pop(n) for n in ("seed", "out") if n in levels and n not in factors}
        with self._supervisor(given.get("out", "."), 1) as supervisor:
            number = whole_number("replicate", replicate, least=0)
            return inline.data(supervisor, given.get("seed"), number, levels)

    def summary(self, *, out: str | Path = ".", jobs: int = 1) -> pd.DataFrame:
        """The summary of the study as it is now. What is missing is computed first.

        Parameters
        ----------
        out, jobs
            As for `run`. The seed and the replicates are those of the last run.

        Returns
        -------
        pandas.DataFrame
            A row for each cell and measure, as in `summary.parquet`. A notebook shows it with a
            row a cell, and each value with its Monte Carlo error.

        Examples
        --------
        >>> study.summary().query("measure == 'bias'")  # doctest: +SKIP
        """
        with self._supervisor(out, jobs) as supervisor:
            return inline.summary(supervisor)

    def report(self, *, out: str | Path = ".", jobs: int = 1) -> InlineReport:
        """Draw the figures and write the report. What is missing is computed first.

        Parameters
        ----------
        out, jobs
            As for `summary`.

        Returns
        -------
        path
            Of `report.html`. A notebook shows the figures.

        Examples
        --------
        >>> study.report()  # doctest: +SKIP
        """
        with self._supervisor(out, jobs) as supervisor:
            return inline.report(supervisor)

    @contextmanager
    def _supervisor(self, out: str | Path, jobs: int) -> Iterator[Supervisor]:
        count = min(whole_number("jobs", jobs, least=1), usable_cores())
        with pool_for(self, count) as pool:
            yield Supervisor(pool, Path(out))
