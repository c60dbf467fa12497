"""Failures are data, and no run can disturb another."""

import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

FRAGILE = """
import ctypes, os, sys, warnings

def work(x, replicate):
    if replicate == 3:
        {fault}
    return x.mean()

@study.method
def plain(x, replicate):
    return {{"estimate": work(x, replicate)}}

@study.method(options=Options(batch=True))
def batched(x, replicate):
    return {{"estimate": list(map(work, x, replicate))}}

@study.method
def sound(x):
    return {{"estimate": x.mean()}}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("raise KeyError('no')", "error", "KeyError: 'no'"),
        ("sys.exit(3)", "error", "SystemExit"),
        ("return np.nan", "partial", "estimate is nan"),
        ("return -np.inf", "partial", "estimate is -inf"),
        ("os._exit(7)", "crashed", "exit status 7"),
        ("os.kill(os.getpid(), 9)", "crashed", "Killed"),
        ("ctypes.PyDLL(None).sleep(60)", "timeout", "more than 0.3 s"),
    ],
)
def test_a_failure_costs_only_its_own_run(project, fault, status, message):
    timeout = 0.3 if status == "timeout" else None
    runs = project.write(FRAGILE.format(fault=fault), f"replicates=6, timeout={timeout}").run()
    failed = runs.query("run_status != 'ok'")
    assert failed.equals(runs.query("replicate == 3 and method != 'sound'"))
    assert set(failed["run_status"]) == {status}
    assert failed["run_message"].str.contains(message).all()
    assert failed["estimate"].isna().all()
    assert (runs.groupby(["n", "replicate"])["estimate"].nunique() == 1).all()
    counts = project.table("summary").query("measure == 'bias'").groupby("method")["n_failed"]
    assert counts.sum().to_dict() == {"batched": 2, "plain": 2, "sound": 0}


def test_a_worker_killed_once_from_outside_leaves_no_trace(project):
    fault = "os.path.exists('struck') or (open('struck', 'w'), os.kill(os.getpid(), 9))"
    assert set(project.write(FRAGILE.format(fault=fault)).run()["run_status"]) == {"ok"}


def test_a_kill_fails_the_job_while_it_can_still_have_more_memory(project):
    plan = project.write(FRAGILE.format(fault="os.kill(os.getpid(), 9)")).plan()
    with project.supervisor() as supervisor, pytest.raises(OSError, match="memory"):
        supervisor.pool[0].more_memory_to_come = True
        supervisor.compute(plan, plan.missing)


def test_a_longer_time_out_reruns_only_where_one_struck(project):
    body = "import time\n@study.method\ndef m(n):\n    time.sleep(n // 10)\n    return {}"
    project.write(body, "replicates=1, timeout=0.3").run()
    assert project.edit("timeout=0.3", "timeout=30").to_do() == {"m": 1}


def test_warnings_are_recorded_for_every_run_that_gives_them(project):
    runs = project.write(FRAGILE.format(fault="warnings.warn('shaky')")).run()
    warned = runs.query("method == 'plain' and run_warnings != ''")
    assert warned[["replicate", "run_warnings"]].values.tolist() == [[3, "UserWarning: shaky"]] * 2
    assert (
        runs.query("method == 'batched' and replicate == 3")["run_warnings"]
        .str.contains("shaky")
        .all()
    )


def test_a_failed_generator_fails_its_runs_and_is_not_redrawn(project):
    body = "@study.method\ndef mean(x):\n    return {'estimate': x.mean()}"
    sound = project.write(body).run()
    project.edit("(rng, n):", "(rng, n, replicate):\n    assert replicate != 2")
    runs = project.run()
    assert runs.query("replicate == 2")["run_message"].str.startswith("generator 'normal'").all()
    project.same(runs.query("replicate != 2"), sound.query("replicate != 2"))


def test_changing_an_input_in_place_affects_no_other_run(project):
    body = """
    import pandas as pd

    @study.setup
    def shared():
        return {"table": pd.DataFrame({"a": [1.0]}), "items": [1]}

    def spoil(x, table, items):
        seen = {"estimate": x.sum(), "seen": table.a[0] + len(items)}
        x[:], table.loc[0, "a"] = 0, 5
        items.append(1)
        return seen

    @study.method(k=[1, 2])
    def plain(x, table, items):
        return spoil(x, table, items)

    @study.method(k=[1, 2], options=Options(batch=True))
    def batched(x, table, items):
        return list(map(spoil, x, table, items))

    @study.metric
    def intact(x, estimate):
        same, x[:] = x.sum() == estimate != 0, 0
        return same
    """
    runs = project.write(body).run()
    assert runs["intact"].all()
    assert set(runs["seen"]) == {2}


def test_an_object_that_a_method_reuses_is_scored_as_it_was(project):
    body = """
    class Model:
        pass
    MODEL = Model()

    @study.method
    def refit(x):
        MODEL.mean = x.mean()
        return {"model": MODEL}

    @study.metric
    def own(model, x):
        return model.mean == x.mean()
    """
    assert project.write(body, "replicates=50").run()["own"].all()


def test_global_generators_give_reproducible_distinct_draws(project):
    body = """
    import random

    @study.method
    def plain(replicate):
        return {"a": np.random.rand() if replicate > 20 else replicate, "b": random.random()}

    @study.method(options=Options(batch=True))
    def batched(x):
        return {"a": np.random.rand(len(x)), "b": [random.random() for _ in x]}
    """
    project.write(body).run(replicates=27)
    runs = project.run(replicates=150)
    project.same(runs, project.run(replicates=150, out="at once"))
    assert runs["b"].is_unique
    assert runs.query("replicate > 20")["a"].is_unique


def test_blas_is_held_to_one_thread(project):
    body = """
    @study.method
    def threads():
        import scipy.linalg, threadpoolctl
        return {"most": max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())}
    """
    assert set(project.write(body).run()["most"]) == {1}


def test_objects_that_hold_the_global_generator_still_draw_afresh(project):
    body = """
    from scipy import stats

    @study.setup
    def population():
        return {"heavy": stats.t(5)}

    @study.method
    def frozen(heavy):
        return {"a": heavy.rvs()}

    @study.method
    def reseeding():
        a = np.random.rand()
        np.random.seed(0)
        return {"a": a}
    """
    assert project.write(body, "replicates=80").run()["a"].is_unique


def test_a_table_changed_behind_the_back_of_pandas_affects_no_other_run(project):
    body = """
    import pandas as pd

    @study.setup
    def shared():
        return {"plain": pd.DataFrame({"a": [1.0]}), "nested": pd.DataFrame({"a": [[1]]})}

    @study.method
    def m(plain, nested):
        seen = plain.a[0] + len(nested.a[0])
        plain["a"].array[:] = 7
        nested.a[0].append(1)
        return {"seen": seen}
    """
    assert set(project.write(body).run()["seen"]) == {2}


def test_one_methods_floating_point_settings_do_not_reach_another(project):
    body = """
    @study.method
    def a():
        np.seterr(all="raise")
        return {}

    @study.method
    def b():
        return {"value": np.float64(1) / 0}
    """
    assert set(project.write(body).run()["run_status"]) == {"ok"}


def test_each_data_set_is_made_about_once_for_all_methods(project):
    project.write("".join(f"@study.method\ndef m{k}(x):\n    return {{}}\n" for k in range(3)))
    project.edit(
        "(rng, n):", "(rng, n):\n    with open('calls', 'a') as file:\n        file.write('.')"
    )
    project.run(replicates=300)
    # The pilot repeats as many runs as it has time for. Once for each method would be 1,800.
    assert 600 <= len((project.folder / "calls").read_text()) < 750


@pytest.mark.parametrize("output", ["se", "se_df", "p_value"])
def test_an_impossible_standard_output_makes_its_run_partial(project, output):
    body = f"@study.method\ndef m(replicate):\n    return {{'{output}': 0.5 - (replicate == 3)}}"
    failed = project.write(body).run().query("run_status == 'partial'")
    assert failed["replicate"].tolist() == [3, 3]
    assert failed["run_message"].str.contains(f"{output} is -0.5").all()


def test_a_process_that_a_method_leaves_behind_ends_with_the_worker(project):
    body = """
    import subprocess

    @study.method(options=Options(varies="pid"))
    def m():
        return {"pid": subprocess.Popen(["sleep", "60"]).pid}
    """
    for pid in project.write(body, "replicates=1").run()["pid"]:
        with suppress(psutil.NoSuchProcess):
            process, deadline = psutil.Process(pid), time.monotonic() + 5
            while process.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["os.killpg", "socket.socketpair", "Connection.send"])
@pytest.mark.parametrize("fault", ["SIGINT", "SIGKILL"])
def test_a_signal_as_the_worker_starts_or_stops_leaves_no_process(project, moment, fault):
    project.write("@study.method\ndef m(x):\n    return {'a': x[0]}")
    script = f"""
import os, signal, socket, toy
from multiprocessing.connection import Connection
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
{moment} = lambda *_, **__: signal.raise_signal(signal.{fault})
toy.study.run()
"""
    # The output ends only when every process that shares it has.
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert ended.returncode == -signal.Signals[fault]
