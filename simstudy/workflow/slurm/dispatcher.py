"""Seeing jobs through Slurm. Every way in which one can end leads to a new job or to a message."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from simstudy.engine import slurm
from simstudy.engine.slurm import Listed, SlurmError
from simstudy.workflow.slurm.limits import TOO_LARGE, TOO_LONG, Limits
from simstudy.workflow.slurm.submission import Submission

GIVE_UP = 1800  # Seconds for which Slurm may be silent, or refuse a user who has no job at all.
STORING = 40  # Seconds for cancelled jobs to store their runs. Slurm usually kills them after 30.
SUBMITTING = 5  # Seconds of submitting between two looks at the queue.
INTERRUPTED = (130, 143)  # Exit statuses.
QUEUE_FULL = re.compile(r"(Max|Grp)Submit\w*|temporarily (unable|unavailable)")
NO_ANSWER = re.compile(r"timed out|Unable to contact|Zero Bytes|standby mode", re.IGNORECASE)
NEVER_STARTS = re.compile(
    r"PartitionConfig|PartitionNodeLimit|BadConstraints|Invalid(Account|QOS)|NotAllowed"
    r"|NeverSatisfied|Max\w+Per(Job|Node)|QOSMin|requeued.held"
)
ADVICE = {
    "TIMEOUT": "A run or a setup may need longer: choose a partition with a higher limit, or "
    "ask for more, as with --set-resources pilot:runtime=600 fit:runtime=600.",
    "OUT_OF_MEMORY": "Ask for more, as with --set-resources pilot:mem_mb=16000 fit:mem_mb=16000.",
}


class Dispatcher:
    """Holds the submissions that are not finished. Call `advance` again and again.

    latency: the seconds that a file from a node may take to appear.
    longest_pause: the most seconds between two looks at the queue. At first they are fewer.
    """

    def __init__(self, note: Callable[[str], object], latency: float, longest_pause: float) -> None:
        self.note, self.latency, self.longest_pause = note, latency, longest_pause
        self.open: list[Submission] = []
        self.limits = Limits()
        self._began = self._heard = self._welcome = monotonic()
        self._next_look = self._next_try = 0.0
        self._refusal = self._silence = ""
        self._finished: list[Submission] = []

    def advance(self) -> list[Submission]:
        """Submit what can be, and return those that have succeeded or have a `problem`."""
        now = monotonic()
        if not any(each.id for each in self.open):
            self._heard = now
        if now >= self._next_look and self.open:
            self._next_look = now + min(self.longest_pause, 1 + (now - self._began) / 20)
            self._look()
        for each in [each for each in self.open if not each.id]:
            if monotonic() < self._next_try or monotonic() > now + SUBMITTING:
                break
            self._submit(each)
        finished, self._finished = self._finished, []
        return finished

    def in_words(self) -> str:
        """How many jobs are running and pending, and why."""
        waiting = Listed("TO SUBMIT", self._refusal)
        return self._silence or slurm.in_words(e.listed if e.id else waiting for e in self.open)

    def cancel(self) -> bool:
        """Cancel every job, and wait while they store their runs. Returns whether all are gone."""
        ids, deadline = {each.id for each in self.open if each.id}, monotonic() + STORING
        self.open = []
        slurm.cancel(ids)
        with suppress(SlurmError):
            while ids and monotonic() < deadline:
                time.sleep(1)
                ids &= {n for n, job in slurm.listing().items() if job.state not in slurm.ENDED}
        return not ids

    def _submit(self, each: Submission) -> None:
        try:
            each.submit(self.limits.of(each.partition))
        except SlurmError as error:
            said = str(error)
            if found := QUEUE_FULL.search(said) or NO_ANSWER.search(said):
                waited = monotonic() - self._began
                self._refusal, self._next_try = found[0], monotonic() + min(60, 3 + waited / 10)
                if monotonic() - self._welcome < GIVE_UP:
                    return
            elif self.limits.lower(each.partition, each.asked, said):
                return
            for other in [o for o in self.open if not o.id and o.resources == each.resources]:
                self._finish(other, f"Slurm refused a job:\n{said}", hopeless=True)
        else:
            self._refusal, self._welcome = "", monotonic()
            self.note(f"Submitted {each.label} as Slurm job {each.id}, for {each.asked}.")

    def _look(self) -> None:
        try:
            listed = slurm.listing()
        except SlurmError as error:
            self._silence = "Slurm does not answer"
            for each in list(self.open) if monotonic() - self._heard > GIVE_UP else ():
                self._finish(each, f"Slurm has stopped answering:\n{error}", hopeless=True)
            return
        self._silence, self._heard = "", monotonic()
        others = listed.keys() - {os.environ.get("SLURM_JOB_ID")}
        if not self._refusal or any(listed[n].state not in slurm.ENDED for n in others):
            self._welcome = monotonic()  # A refusal may end when one of these jobs does.
        submitted = {each.id: each for each in self.open if each.id}
        gone = [n for n, each in submitted.items() if n not in listed and not each.ending_since]
        listed |= _from_accounts(gone)
        for number, each in submitted.items():
            known = each.listed.state in slurm.ENDED
            each.listed = listed.get(number, each.listed if known else Listed("GONE", ""))
            if each.listed.state == "PENDING":
                self._consider_pending(each)
            elif each.listed.state in (*slurm.ENDED, "GONE", "COMPLETING"):
                self._consider_ending(each)
            else:
                each.ending_since = None

    def _consider_pending(self, each: Submission) -> None:
        """Withdraw a job that Slurm would keep waiting for ever."""
        reason = each.listed.reason
        if not any(kind.search(reason) for kind in (TOO_LONG, TOO_LARGE, NEVER_STARTS)):
            return
        slurm.cancel([str(each.id)])
        if self.limits.lower(each.partition, each.asked, reason):
            self._again(each, reason)
        else:
            problem = f"Slurm would never start a job; its reason is {reason}."
            self._finish(each, problem, hopeless="requeued" not in reason)

    def _consider_ending(self, each: Submission) -> None:
        each.ending_since = each.ending_since or monotonic()
        state, status = each.listed.state, each.exit_status()
        waited = monotonic() - each.ending_since
        if state == "COMPLETING" and status != 0 and waited < slurm.STUCK:
            return
        # The status is the job's last file. Once it is here, the others should be too.
        may_have_written = state in ("COMPLETED", "GONE", "OUT_OF_MEMORY", "FAILED", "TIMEOUT")
        if status is None and may_have_written and waited < self.latency:
            return
        if state.endswith(("HOLD", "SPECIAL_EXIT")):
            slurm.cancel([str(each.id)])
        cut_short = state == "TIMEOUT" or (status in INTERRUPTED and state != "CANCELLED")
        if status == 0 or state == "COMPLETED":
            self._finish(each)
        elif (each.has_advanced() and cut_short) or state == "PREEMPTED":
            if state == "TIMEOUT":
                each.ask_for_longer()
            self._again(each, state)
        else:
            how = "has left the queue unfinished" if state == "GONE" else f"ended as {state}"
            asked = f"It had {each.asked}."
            said = f"Slurm job {each.id} ({each.label}) {how}. {asked} {ADVICE.get(state, '')}"
            self._finish(each, f"{said.strip()} Its log is {each.log}")

    def _again(self, each: Submission, why: str) -> None:
        """Have the rest submitted, without using up a retry."""
        self.note(f"Slurm job {each.id} ({each.label}): {why}. It will be submitted again.")
        each.id, self._next_try = None, 0

    def _finish(self, each: Submission, problem: str | None = None, hopeless: bool = False) -> None:
        each.problem, each.hopeless = problem, hopeless
        self.open.remove(each)
        self._finished.append(each)
        self._next_try = 0  # There may be room in the queue now.


def _from_accounts(ids: list[str]) -> dict[str, Listed]:
    """How jobs ended that squeue has forgotten, if the cluster keeps accounts."""
    with suppress(SlurmError):
        options = ["--noheader", "--parsable2", "--allocations", "--format=JobID,State"]
        said = slurm.ask("sacct", *options, f"--jobs={','.join(ids)}") if ids else ""
        found = re.findall(r"^(\d+)\|([A-Z_]+)", said, re.MULTILINE)  # As in "CANCELLED by 1000".
        return {number: Listed(state, "") for number, state in found if state in slurm.ENDED}
    return {}
