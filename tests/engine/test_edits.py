"""After any sequence of edits, the tables are those of a fresh run.

SIMSTUDY_EDITS=100 asks for more sequences.
"""

import os
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

STUDY = """
import json, os, runpy, subprocess
from pathlib import Path
from typing import NamedTuple
import helper

K = {constant}
DATA = Path(json.load(open("config.json"))["file"])
np.set_printoptions(precision={setting})

class Shape(NamedTuple):
    n: int
    def scale(self):
        return {level_class}

@study.setup
def settings():
    optional = float(Path("optional.txt").read_text()) if os.path.exists("optional.txt") else 0
    return {{"shift": runpy.run_path("settings.py")["A"] + optional}}

@study.generator(shape=[Shape(n) for n in range(3, 4 + {levels})])
def normal(rng, shape, shift):
    return {{"x": rng.normal(shift, shape.scale(), shape.n), "truth": 0.0}}

@study.step(options=Options(keep="y"))
def moved(x):
    return {{"y": x + {step} + float(dict(os.environ)["unseen_in_step".upper()])}}

@study.method
def formula(y):
    return {{"estimate": y[0] * K + helper.bump(), "text": str(y[:1])}}

@study.method
def outside(x, replicate):
    late = float(np.loadtxt("late.txt")) if replicate == 1 else 0
    program = float(subprocess.check_output(["sh", "fit.sh"]))
    seen, unseen = float(os.environ["SEEN"]), float(dict(os.environ)["unseen".upper()])
    return {{"estimate": x[1] + program + seen + 10 * unseen + late + float(np.loadtxt(DATA))}}

@study.metric
def score(estimate):
    return estimate ** {metric}
"""
IN_THE_FILE = ["constant", "setting", "level_class", "levels", "step", "metric", "replicates"]
FILES = {
    "helper.py": "def bump():\n    return {}",
    "settings.py": "A = {}",
    "config.json": '{{"file": "data{}.txt"}}',
    "fit.sh": "echo $(({} + $IN_SCRIPT))",
    "data1.txt": "{}",
}
MAY_BE_ABSENT = ["optional.txt", "late.txt"]
VARIABLES = ["SEEN", "IN_SCRIPT", "UNSEEN", "UNSEEN_IN_STEP"]
KINDS = [*IN_THE_FILE, *FILES, *MAY_BE_ABSENT, *VARIABLES]
SEQUENCES = int(os.environ.get("SIMSTUDY_EDITS", "3"))


def arrange(project, monkeypatch, state):
    project.write(STUDY.format(**state), f"replicates={1 + state['replicates']}", generator=False)
    for name, text in (FILES | {"data2.txt": "7", "data3.txt": "9"}).items():
        Path(name).write_text(text.format(state.get(name)))
    for name in MAY_BE_ABSENT:
        Path(name).write_text(str(state[name])) if state[name] > 1 else Path(name).unlink(True)
    for name in VARIABLES:
        monkeypatch.setenv(name, str(state[name]))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, SEQUENCES))]
)
def test_after_each_edit_the_tables_equal_a_fresh_runs(project, monkeypatch, seed):
    chance, state = random.Random(seed), dict.fromkeys(KINDS, 1)
    kinds = chance.sample(KINDS, len(KINDS))
    arrange(project, monkeypatch, state)
    project.run()
    for kind in kinds if seed else kinds[:5]:
        for edited in [kind, chance.choice(KINDS)] if chance.random() < 0.3 else [kind]:
            state[edited] = 1 + (state[edited] + chance.randrange(2)) % 3
        arrange(project, monkeypatch, state)
        shutil.rmtree("fresh", ignore_errors=True)
        project.same(project.run(), project.run(out="fresh"))
        fresh = pd.read_parquet("fresh/results/toy/summary.parquet")
        pd.testing.assert_frame_equal(project.table("summary"), fresh)
