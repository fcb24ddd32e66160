"""The rules of a graph, under any sequence of allowed actions."""

from random import Random
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.support.planner import PAPER_SUMS, SUMS, table

from reckon_methods.graphs.default.exact import ExactPolicy
from reckon_methods.graphs.default.network import merge_exchange
from reckon_methods.graphs.default.planning import forecast
from reckon_methods.graphs.default.rules import DefaultRules
from reckon_methods.graphs.graph import BACKTRACK, STOP, Graph
from reckon_methods.graphs.layers import chunks
from reckon_methods.graphs.odds import Odds
from reckon_methods.graphs.paper.rules import PaperRules
from reckon_methods.graphs.simulator import Simulation
from reckon_methods.graphs.table import Row, Table
from reckon_methods.graphs.tasks.built_in import BUILT_IN

SHAKY = table("sum", {"sum": {2: 0.9, 16: 0.3}, "add-2": {64: 0.9}, "add-4": {64: 0.7}}, caught=0.6)


def default_rules(rates, size, most_calls=10_000):
    return DefaultRules(BUILT_IN[rates.task], [1] * size, Odds(rates), most_calls)


def played(rules, rates, *actions):
    run = Simulation(rules, Odds(rates), Random(0))
    for action in actions:
        run.step(action)
    return run


@given(st.sampled_from(sorted(BUILT_IN)), st.integers(1, 64), st.randoms(use_true_random=False))
def test_the_papers_limits_hold_and_a_backtrack_restores_the_graph(task, size, random):
    graph, history = Graph(PaperRules(task, size)), []
    while not graph.over:
        before, spent = (graph.shape, graph.depth, graph.failed), graph.operations
        action = random.choice(graph.allowed())
        if move := graph.take(action):
            graph.record(failed=random.random() < 0.3, calls=move.least_calls)
            history.append(before)
            used = [place for node in move.layers[0].nodes for place in node.inputs]
            assert used == list(range(len(before[0].sizes))), "each open thought is used once"
            assert spent < 32 and graph.depth <= 8 and 1 <= len(graph.shape.sizes) <= 8 and all(graph.shape.sizes)
            assert before[1] <= 4 or len(graph.shape.sizes) <= len(before[0].sizes)
        elif action == BACKTRACK:
            assert (graph.shape, graph.depth, graph.failed) == history.pop()
            assert graph.operations == spent
    assert graph.actions <= 20


@given(st.integers(1, 64), st.integers(1, 60), st.randoms(use_true_random=False))
def test_default_moves_cover_the_input_once_and_never_repeat_a_dropped_one(size, most_calls, random):
    graph, dropped = Graph(default_rules(SHAKY, size, most_calls)), set()
    while not graph.over:
        action = random.choice(graph.allowed())
        if action == BACKTRACK:
            assert graph.failed
            dropped.add((graph.moves[-1].before, graph.shape))
        if move := graph.take(action):
            graph.record(failed=graph.failed or random.random() < 0.4, calls=move.least_calls)
            assert (move.before, move.after) not in dropped
        assert sum(graph.shape.sizes) == size
    assert graph.calls <= most_calls and graph.backtracks <= 2


@settings(max_examples=40)
@given(st.integers(1, 64), st.randoms(use_true_random=False))
def test_in_the_papers_mode_a_good_score_means_a_right_result(size, random):
    """So no failure is invisible, a split's included."""
    run = Simulation(PaperRules("sum", size), Odds(PAPER_SUMS), Random(size))
    run.play(lambda graph: random.choice(graph.allowed()))
    assert run.solved == (run.graph.finished and not run.graph.failed)


def test_a_graph_works_after_a_wide_layer_or_its_first_is_dropped():
    sure = table("sum", {"sum": {8: 1}, "split": {8: 1}, "merge-2": {8: 1}}, mode="paper")
    for actions in (
        ["split", "sum", BACKTRACK, "sum", "merge", "sum"],
        ["split", BACKTRACK, "sum"],
        ["split", "merge", "sum"],
    ):
        assert played(PaperRules("sum", 8), sure, *actions, STOP).solved


def test_unsorted_lists_cannot_be_merged_and_keep_best_keeps_a_good_one():
    rates = table("sort", {"sort": {8: 0.5}, "split": {8: 1}}, mode="paper")
    assert "merge" not in played(PaperRules("sort", 8), rates, "split").graph.allowed()
    run = played(PaperRules("sort", 8), rates, "branch", "sort")
    assert run.graph.failed
    run.step("keep-best")
    run.step(STOP)
    assert run.solved


def test_an_action_that_is_not_allowed_is_refused():
    with pytest.raises(ValueError, match="not allowed"):
        Graph(PaperRules("sum", 8)).take(STOP)


@given(st.integers(1, 200), st.integers(1, 70))
def test_chunks_are_as_few_as_can_be_and_equal_but_for_the_last(count, most):
    pieces = list(chunks(range(count), most))
    assert [item for piece in pieces for item in piece] == list(range(count))
    assert len(pieces) == -(-count // most)
    assert len({len(piece) for piece in pieces[:-1]}) <= 1 and len(pieces[-1]) <= len(pieces[0]) <= most


@given(st.lists(st.integers(0, 20), min_size=8, max_size=90), st.integers(1, 7))
def test_the_network_sorts_blocks(numbers, most):
    blocks = [sorted(block) for block in chunks(numbers, most)]
    for pairs in merge_exchange(len(blocks)):
        assert len({block for pair in pairs for block in pair}) == 2 * len(pairs)
        for low, high in pairs:
            merged, length = sorted(blocks[low] + blocks[high]), len(blocks[low])
            blocks[low], blocks[high] = merged[:length], merged[length:]
    assert [number for block in blocks for number in block] == sorted(numbers)


@pytest.mark.parametrize("actions", [("split-4", "combine-2"), ("split-4+vote", "combine-2+vote")])
def test_the_forecast_agrees_with_the_simulator(actions):
    rules, odds, random = default_rules(SHAKY, 8), Odds(SHAKY), Random(0)

    def policy(graph):
        return (*actions, STOP)[len(graph.moves)]

    runs = [Simulation(rules, odds, random).play(policy) for _ in range(3000)]
    outlook = forecast(rules, policy)
    assert fmean(run.solved for run in runs) == pytest.approx(outlook.chance, abs=0.025)
    assert fmean(rules.chance(run.graph) for run in runs) == pytest.approx(outlook.chance, abs=0.01)
    assert fmean(run.graph.calls for run in runs) == pytest.approx(outlook.calls, rel=0.02)


@pytest.mark.parametrize("size", [3, 9, 14])
@pytest.mark.parametrize("price", [0.005, 0.2])
def test_the_exact_policy_is_the_best_of_all_plans(size, price):
    rules = default_rules(SHAKY, size)

    def costs(shape):
        for move in rules.moves(shape).values():
            outlook = rules.outlooks[move]
            for rest in [0] if move.after.finished else costs(move.after):
                yield outlook.risk + price * outlook.calls + rest

    outlook = forecast(rules, ExactPolicy(rules, price))
    assert outlook.risk + price * outlook.calls == pytest.approx(min(costs(rules.start)))


def test_planning_work_grows_with_the_input():
    def nodes(size):
        rules = default_rules(SUMS, size)
        rules.moves(rules.start)
        return sum(move.operations for move in rules.outlooks)

    assert nodes(10_000) < 12 * nodes(1000)


def test_a_measured_table_is_smoothed_and_says_nothing_past_its_sizes():
    rows = {2: Row(trials=20, right=20), 4: Row(trials=20, right=14), 6: Row(trials=20, right=18)}
    odds = Odds(Table(task="sum", model="any", operations={"sum": rows}))
    shares = [odds.rates("sum", 1, size).right for size in range(1, 8)]
    assert 1 > shares[0] == shares[1] > shares[2] > shares[3] == shares[5] == pytest.approx(0.8, abs=0.01)
    assert shares[6] == 0
