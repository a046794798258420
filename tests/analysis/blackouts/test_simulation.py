from collections import Counter

import pytest

from analysis.blackouts import CAUSES, simulate_case, triage
from questionnaires.instruments import LEVELS, load_default_instruments


def test_a_seed_fixes_a_full_case():
    simulated = simulate_case("epilepsy", 1)
    assert simulated == simulate_case("epilepsy", 1) != simulate_case("epilepsy", 2)
    assert simulated.answers.keys() == load_default_instruments().items.keys()


def test_recurrent_events_use_the_five_levels_and_the_witness_is_optional():
    simulated = simulate_case("functional", 1, witness=False, recurrent=True)
    assert set(LEVELS) <= set(simulated.patient.values())
    assert simulated.witness == {}


@pytest.mark.parametrize("cause", CAUSES)
def test_simulated_answers_resemble_their_cause(cause):
    leaders = Counter(triage(simulate_case(cause, seed)).as_dict()["leading"] for seed in range(60))
    assert leaders.most_common(1)[0][0] == cause
