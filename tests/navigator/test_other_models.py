"""The shipped policy was trained on one small model. These are simulated ones, from weak to strong."""

from functools import partial

import pytest
from tests.support.simulated import Simulated

from reckon_methods.answers import Grader
from reckon_methods.generation import Usage
from reckon_methods.navigation.draws import Draw
from reckon_methods.navigation.signals import signals
from reckon_methods.steps import Attempt
from reckon_navigator.catalogue import Catalogue

QUESTIONS = 300


@pytest.fixture
def simulate(store):
    with Grader() as grader:
        entry = Catalogue(store).find("auto")
        yield lambda chance, **kind: partial(
            Simulated(entry, chance, **kind).measure, grader=grader, questions=QUESTIONS
        )


@pytest.mark.parametrize("chance", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("kind", [{}, {"spread": True}, {"sandbox": False, "logprobs": False}], ids=str)
async def test_it_never_loses_to_cot_nor_spends_more_than_vote(simulate, chance, kind):
    measure = simulate(chance, **kind)
    (accuracy, tokens), (cot_accuracy, _), (_, vote_tokens) = [await measure(each) for each in ("auto", "cot", "vote")]
    assert accuracy >= cot_accuracy
    assert tokens <= vote_tokens


def test_the_form_of_an_answer_is_no_evidence():
    whole, fraction = (Draw("brief", 1, Attempt("17% of 240", answer), Usage()) for answer in ("40", "40.8"))
    assert signals("17% of 240?", whole) == signals("17% of 240?", fraction)


async def test_more_effort_buys_more_answers(simulate):
    low, medium, high = [await simulate(0.5)("auto", effort=effort) for effort in ("low", "medium", "high")]
    assert low[0] < high[0]
    assert low[1] < medium[1] < high[1]


async def test_a_good_prm_helps(simulate):
    (with_prm, _), (without, _) = [await simulate(0.3, prm=prm)("auto") for prm in (True, False)]
    assert with_prm > without + 0.15
