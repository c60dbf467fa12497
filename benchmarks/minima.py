"""How low our minima are beside nnet's, over 100 of the ESL study's training sets."""

import numpy as np

from benchmarks import esl, peers
from benchmarks.harness import Row

TRAINING_SETS, STARTS = 100, 3
GRID = [cell for cell in esl.CELLS for _ in range(STARTS)]


def ratios(ours, theirs):
    """Our mean objective over nnet's, from arrays of (sets, sizes, decays, starts)."""
    by_size = ours.mean(axis=(0, 2, 3)) / theirs.mean(axis=(0, 2, 3))
    totals, peer_totals = ours.sum(axis=(1, 2, 3)), theirs.sum(axis=(1, 2, 3))
    ratio = totals.sum() / peer_totals.sum()
    error = np.std(totals - ratio * peer_totals, ddof=1) / peer_totals.mean() / len(ours) ** 0.5
    return f"{ratio:.4f} (SE {error:.4f}); by size {' '.join(f'{r:.3f}' for r in by_size)}"


def run(rng):
    shape = TRAINING_SETS, len(esl.HIDDEN), len(esl.DECAY), STARTS
    for model in esl.MODELS:
        ours, theirs = [], []
        for seed in range(TRAINING_SETS):
            X, y = esl.draw(rng, model)
            ours.append(peers.grid(X, y, esl.HIDDEN, esl.DECAY, STARTS, seed=seed))
            theirs.append(peers.nnet(X, y, GRID))
        seconds = (sum(fits.seconds for fits in side) for side in (ours, theirs))
        a, b = (np.reshape([fits.objectives for fits in side], shape) for side in (ours, theirs))
        quality = f"over nnet's: {ratios(a, b)}. With decay: {ratios(a[:, :, 1:], b[:, :, 1:])}"
        work = f"The ESL minima, {model}, {TRAINING_SETS} training sets, {STARTS} starts"
        yield Row(work, "nnet", *seconds, None, quality)
