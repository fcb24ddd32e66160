from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reckon_methods.evaluation.statistics import auroc, paired_interval, wilson

SCORES = st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=1)


@given(st.integers(0, 50), st.integers(1, 50))
def test_wilson_matches_scipy(right, wrong):
    expected = stats.binomtest(right, right + wrong).proportion_ci(method="wilson")
    assert wilson(right / (right + wrong), right + wrong) == pytest.approx(tuple(expected), abs=1e-9)


@given(SCORES, SCORES)
def test_auroc_counts_pairs(right, wrong):
    wins = sum((a > b) + (a == b) / 2 for a in right for b in wrong)
    assert auroc(right, wrong) == pytest.approx(wins / len(right) / len(wrong))


@pytest.mark.parametrize("count", [20, 200])
def test_the_paired_interval_covers_the_truth(count):
    random = Random(0)
    intervals = [paired_interval(random.choices([1, -1, 0], [15, 5, 80], k=count)) for _ in range(1000)]
    assert 0.93 <= sum(low <= 0.1 <= high for low, high in intervals) / 1000 <= 0.99
