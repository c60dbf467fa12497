import pytest

from simstudy.models import progress


@pytest.mark.parametrize(
    ("verbose", "quiet_seconds", "shown"),
    [(True, 1e9, True), (False, 0, False), (None, 1e9, False), (None, 0, True)],
)
def test_a_bar_appears_on_request_or_for_slow_work(
    verbose, quiet_seconds, shown, monkeypatch, capsys
):
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    with progress.progress_bar("Fitting", verbose) as show:
        if show:
            show(1.0)
    assert ("Fitting: 100%" in capsys.readouterr().err) == shown
