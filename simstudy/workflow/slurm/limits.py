"""How much time and memory one job may ask of a partition."""

import math
import re
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from simstudy.engine import slurm

FRESH_SECONDS = 60
LEAST_MB = 250
# How Slurm says that a request is too large, in refusing a job or as its reason to keep it pending.
TOO_LONG = re.compile("PartitionTimeLimit|MaxWall|MinutesPerJob|time limit is invalid")
TOO_LARGE = re.compile(r"MaxMem(ory)?Per(Limit|Job|Node)|Memory specification can not be satisfied")


class Allowance(NamedTuple):
    """Minutes and megabytes. In a request, zero leaves the choice to Slurm."""

    minutes: float = math.inf
    mb: float = math.inf

    def within(self, other: Allowance) -> Allowance:
        """The smaller of each."""
        return Allowance(*map(min, self, other, strict=True))

    def __str__(self) -> str:
        time = f"{self.minutes:.0f} minutes" if self.minutes else "the default time"
        return f"{time} and {f'{self.mb:.0f} MB' if self.mb else 'the default memory'}"


class Limits:
    """Those that a partition states, and those of an account or QOS, which refusals reveal."""

    def __init__(self) -> None:
        self._stated: dict[str, Allowance] = {}
        self._learnt: dict[str, Allowance] = {}
        self._read_at = -math.inf

    def of(self, partition: str) -> Allowance:
        """What fits this partition, or each of "a,b", or with no name the default one."""
        if monotonic() - self._read_at > FRESH_SECONDS:
            self._read_at = monotonic()
            with suppress(slurm.SlurmError):
                self._stated = _stated()
        found = self._learnt.get(partition, Allowance())
        for name in partition.split(","):
            found = found.within(self._stated.get(name, Allowance()))
        return found

    def lower(self, partition: str, asked: Allowance, complaint: str) -> bool:
        """Learn from a complaint about a request. Returns whether a smaller one is worth a try."""
        too_long = bool(TOO_LONG.search(complaint))
        if not (too_long or TOO_LARGE.search(complaint)):
            return False
        self._read_at = -math.inf
        now = self.of(partition)
        if now.minutes < asked.minutes if too_long else now.mb < asked.mb:
            return True
        less = Allowance(asked.minutes // 2) if too_long else Allowance(mb=asked.mb * 3 // 4)
        if not (less.minutes >= 1 and less.mb >= LEAST_MB):
            return False
        self._learnt[partition] = self._learnt.get(partition, less).within(less)
        return True


def minutes_in(limit: str) -> float:
    """The whole minutes in a time such as 30:00 or 2-12:00:00. A word stands for no limit."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return math.inf
    days, hours, minutes = (int(part or 0) for part in found.groups())
    return max(1, (days * 24 + hours) * 60 + minutes)


def _stated() -> dict[str, Allowance]:
    """By the partition's name; the default one is also under the empty name."""
    largest: dict[str, int] = {}
    for line in slurm.ask("sinfo", "--noheader", "--all", "--exact", "--format=%R %m").splitlines():
        name, _, size = line.partition(" ")
        if size.strip().isdigit():
            largest[name] = max(largest.get(name, 0), int(size))
    found = {}
    for line in slurm.ask("scontrol", "--all", "--oneliner", "show", "partition").splitlines():
        fields = dict(re.findall(r"(\w+)=(\S*)", line))
        name, most = fields.get("PartitionName", ""), fields.get("MaxMemPerNode", "")
        mb = min(largest.get(name) or math.inf, int(most) if most.isdigit() else math.inf)
        found[name] = Allowance(minutes_in(fields.get("MaxTime", "")), mb)
        if fields.get("Default") == "YES":
            found[""] = found[name]
    return found
