import numpy as np
import pytest

from evoblocks import InputError
from evoblocks.core.chance import below, stream, uniform
from evoblocks.post.settings import HayekSettings
from evoblocks.runtime.catalogue import settings_for


def test_the_paper_preset_is_the_tableau_and_given_values_win():
    settings = settings_for("tr_gp", {"Preset": " Paper", "population": 30})
    assert (settings.population, settings.cases, settings.generations) == (30, 350, 2000)
    assert (settings.selection, settings.tournament_size, settings.semantics) == (
        "tournament",
        7,
        "paper",
    )


def test_numbers_may_be_typed_in_any_exact_way():
    settings = HayekSettings.make(**{"max-instances": 2e6, "epsilon": 1, "seed": np.int64(3)})
    assert (settings.max_instances, settings.epsilon, settings.seed) == (2_000_000, 1.0, 3)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"populaton": 5}, "nearest is 'population'"),
        ({"blocks": 2.5}, "whole number"),
        ({"blocks": True}, "whole number"),
        ({"max_seconds": float("nan")}, "max_seconds must be"),
        ({"tournament_size": 3}, "would do nothing"),
        ({"seed": -1}, "at least 0"),
        ({"regression": True, "preset": "paper"}, "needs tr semantics"),
        ({"optimal": True, "blocks": 9}, "8 blocks at most"),
        ({"population": 200_000, "cases": 100_000}, "over the limit"),
    ],
)
def test_bad_values_name_their_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        settings_for("tr_gp", given)


def test_random_numbers_are_even_and_streams_differ():
    rng = stream(1, 0)
    assert np.bincount([below(rng, 3) for _ in range(9000)]) == pytest.approx([3000] * 3, rel=0.06)
    assert np.mean([uniform(rng) for _ in range(9000)]) == pytest.approx(0.5, abs=0.02)
    assert len({int(each[0]) for each in (stream(1, 0), stream(1, 1), stream(2, 0))}) == 3
