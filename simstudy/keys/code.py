"""What a function amounts to, as plain data. `inspection` works it out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Code:
    """What one function amounts to.

    digest: covers its source, and its data to six digits. It is the same on any processor.
    digits: covers the remaining digits.
    sourceless: whether something in its reach has no source, so that it is never cached.
    names: a digest for each top-level name in its reach.
    levels: a digest for each level that brings code with it, as a named tuple or a formula may.
    condition: a digest of its `where`.
    functions: the qualified names of the user's functions in its reach.
    files: the strings in its reach that might name a file.
    variables: those that might name an environment variable, if its code speaks of any.
    scripts: the checksum of each R file in its reach, by its path from the study's folder.
    seeds: whether its code or its estimator speaks of a seed.
    """

    digest: str
    digits: str
    sourceless: bool
    packages: dict[str, str]
    imports: frozenset[str]
    names: dict[str, str]
    levels: dict[str, str]
    condition: str
    functions: frozenset[str]
    files: frozenset[str]
    variables: frozenset[str]
    scripts: dict[str, str | None]
    seeds: bool
    estimator: bool
    doc: str
    source: str
    helpers: list[dict[str, str]]
