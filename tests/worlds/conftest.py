import pytest

import evoblocks


@pytest.fixture
def short_exams(monkeypatch):
    monkeypatch.setattr("evoblocks.search.samples.EXAM_STEPS", 2000)
    monkeypatch.setattr("evoblocks.worlds.search.rounds.PERIOD", 2000)
    monkeypatch.setattr(evoblocks.Run, "save_plots", lambda run: None)
