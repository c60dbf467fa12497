import re
import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, folder, capsys):
    runpy.run_path(EXAMPLES / f"{name}.py")["main"](folder)
    return capsys.readouterr().out, len(list(folder.glob("*.png")))


def numbers(pattern, text):
    return [float(number) for number in re.findall(pattern + r" +([\d.]+)", text)]


def test_infertility(tmp_path, capsys):
    text, figures = run("infertility", tmp_path, capsys)
    assert numbers("NetClassifier", text) < numbers("constant", text)
    assert figures == 3


def test_iris(tmp_path, capsys):
    text, figures = run("iris", tmp_path, capsys)
    *setosa, species = numbers("accuracy", text)
    assert setosa == [1, 1, 1] and species >= 0.9
    assert figures == 5


def test_curve(tmp_path, capsys):
    text, figures = run("curve", tmp_path, capsys)
    errors = numbers("RMSE", text)
    assert errors == sorted(errors, reverse=True) and errors[-1] < 0.02
    assert figures == 2
