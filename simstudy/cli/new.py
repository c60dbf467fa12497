"""Write a commented study file that runs."""

import argparse
import json
import shlex
import sys
from pathlib import Path

from simstudy.study.definition import Definition
from simstudy.study.errors import StudyError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the study's name; the file is NAME.py")


def main(args: argparse.Namespace) -> int:
    path = Path(args.name.removesuffix(".py") + ".py")
    name = Definition(path.stem).name
    if path.exists():
        raise StudyError(f"{path} exists already. Choose another name.")
    if name in sys.stdlib_module_names | {"numpy", "pandas", "scipy", "simstudy"}:
        raise StudyError(f"{path} would hide the Python module {name!r}. Choose another name.")
    template = Path(__file__).with_name("template.py.txt").read_text(encoding="utf-8")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        template.replace("NAME", json.dumps(name, ensure_ascii=False)), encoding="utf-8"
    )
    print(f"Wrote {path}. Next: simstudy run {shlex.quote(str(path))}")
    return 0
