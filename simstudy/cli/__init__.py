"""The `simstudy` command. Each subcommand imports what is heavy only when it runs."""

import argparse
import os
import sys
from collections.abc import Sequence
lazy from importlib.metadata import version

from simstudy.cli import (
    bundle,
    clean,
    compare,
    new,
    plan,
    replay,
    report,
    run,
    solve,
    status,
    summarize,
    table,
    verify,
)
from simstudy.process import collect_garbage_rarely
from simstudy.study.errors import explain
from simstudy.study.names import ONE_THREAD

COMMANDS = (
    new,
    run,
    plan,
    status,
    report,
    table,
    compare,
    solve,
    summarize,
    replay,
    verify,
    bundle,
    clean,
)


def parse(words: Sequence[str]) -> argparse.Namespace:
    """The arguments of a subcommand. Without one, print the help or the version and exit."""
    parser = argparse.ArgumentParser(
        prog="simstudy", description="Reproducible simulation studies."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in COMMANDS:
        name, about = module.__name__.rpartition(".")[2], module.__doc__ or ""
        command = commands.add_parser(
            name, help=about.splitlines()[0], description=about, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(module=module)
    args, unknown = parser.parse_known_args(words)
    if args.version:
        print("simstudy", version("simstudy"))
        parser.exit()
    if "module" not in args:
        parser.print_help()
        parser.exit(2)
    if unknown and args.module is not run:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    args.snakemake = unknown
    return args


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, and return its exit status."""
    args = parse(sys.argv[1:] if argv is None else argv)
    os.environ.update(ONE_THREAD)
    if argv is None:
        collect_garbage_rarely()
        # Arrow's own allocator is no quicker here, and holds on to 100 MB more.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        return int(args.module.main(args))
    except KeyboardInterrupt:
        print("\nsimstudy: interrupted. Finished runs are kept.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError) as error:
        print(f"simstudy: {explain(error)}", file=sys.stderr)
        return 1
