"""Task files, tables and policies."""

import json
import os
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.support.planner import COLOURS, SUMS, question_of

from reckon_methods.errors import InputError
from reckon_methods.graphs.calibration.trials import TrialResult, probes_of
from reckon_methods.graphs.default.planning import Terms, make_plan
from reckon_methods.graphs.files import read_policy, read_table
from reckon_methods.graphs.graph import Graph
from reckon_methods.graphs.learned import LearnedPolicy
from reckon_methods.graphs.odds import Odds
from reckon_methods.graphs.paper.rules import PaperRules
from reckon_methods.graphs.published import TASK_NAMES
from reckon_methods.graphs.tasks.built_in import BUILT_IN
from reckon_methods.graphs.tasks.custom import CustomTask
from reckon_runtime.task_library import SHIPPED, Library

FIXTURES = Path(__file__).parents[1] / "fixtures"
SUM = BUILT_IN["sum"]
OLDEST = """
name = "oldest"
split = { by = "word", size = 2 }
solve = { prompt = "Give the greatest age.", reply = "number" }
combine = { by = "prompt", prompt = "Give the greatest." }
check = { max = 120 }
examples = [{ input = "7 9", output = 9 }, { parts = [9, 40], output = 40 }]
"""


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('prompt = "List the colours."', 'promt = "x"', r"solve\.promt: unknown key; did you mean prompt\?"),
        ('prompt = "List the colours."', "", r"solve\.prompt: missing"),
        ('by = "line"', 'by = "page"', r"split\.by: it should be 'word'"),
        ("size = 2", "size = 0", r"split\.size"),
        ('by = "union"', 'by = "sum"', r"combine\.by: a list reply"),
        ('by = "union"', 'by = "prompt"', r"combine\.prompt"),
        ("quoted = true", "min = 1", r"check\.min"),
        ("quoted = true", "pattern = '('", r"check\.pattern"),
        ('output = ["red"]', 'output = "red"', r"examples\[1\]\.output: solve\.reply asks for a list"),
        ('output = ["red"]', 'output = ["blue"]', r"examples\[1\]\.output: 'blue' fails check\.quoted"),
        ('input = "a door"', "", r"examples\[2\]\.input"),
        ('"colours"', '"sum"', "name: sum is a built-in task"),
        ('"colours"', '"../up"', "name:"),
        ("[solve]", "[solve", "not TOML.*line 6"),
    ],
)
def test_a_malformed_task_file_names_the_key(old, new, cause):
    with pytest.raises(InputError, match=f"^my.toml.*{cause}"):
        CustomTask(COLOURS.replace(old, new), "my.toml")


async def test_a_task_may_combine_with_a_prompt_and_be_calibrated(planner, install):
    install("oldest", "task.toml", OLDEST)
    client, _ = await planner(lambda call: str(max(int(word) for word in question_of(call).split() if word.isdigit())))
    plan = await client.plan("oldest", "31 8 77 {0} 5 12 64")
    assert (plan.result, [each.name for each in plan.graph][-1]) == (77, "combine")
    probes = (await client.describe_task("oldest")).probes
    assert probes == {"solve": (2,), "combine-2": (100_000,)}
    assert [(await client.run_trial("oldest", name, sizes[0], 0)).right for name, sizes in probes.items()] == [True] * 2


def test_examples_are_joined_to_each_size():
    probe = probes_of(CustomTask(COLOURS, "my.toml"), "default")["solve"]
    inputs, score = probe.draw(6, Random(0))
    assert len(inputs[0]) == 6
    assert score(inputs, [["a Red"]]) and not score(inputs, [[]]) and not score(inputs, [["red", "door"]])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "later release"),
        ({"task": "sort"}, "for the task 'sort'"),
        ({"mode": "paper"}, "with --paper"),
        ({"operations": {}}, "no rows"),
        ({"operations": {"sum": {"2": {"trials": 4, "right": 5}}}}, r"operations\.sum\.2: the counts"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        read_table(json.dumps(SUMS.model_dump() | change), "t.json", SUM, "default")


def test_a_table_in_the_published_form_serves_both_modes():
    operations = {"sum": {"p": {"2": 1, "4": 0.5}}, "split": {"p": {"8": 0.9}}, "merge": {"constant_p": 0.8}}
    text = json.dumps({"task": "sum_list", "model": "any", "operations": operations})
    paper, default = (Odds(read_table(text, "t.json", SUM, mode)) for mode in ("paper", "default"))
    assert [paper.rates(*cell).right for cell in (("sum", 1, 3), ("split", 1, 2), ("merge", 2, 9))] == [0.75, 0.9, 0.8]
    assert default.rates("add", 4, 500).right == 0.5


@pytest.mark.parametrize("name", [*BUILT_IN, "deadlines"])
def test_what_ships_was_measured_on_todays_prompts(name):
    library = Library(SHIPPED)
    task = library.task(name)
    assert library.table(task).task_fingerprint == task.fingerprint
    assert library.policy(task, "default").table == library.table(task)


def test_stored_samples_open_whole():
    texts = {name: (FIXTURES / f"planner-{name}-1.json").read_text() for name in ("table", "policy", "trial")}
    table, policy = read_table(texts["table"], "", SUM, "default"), read_policy(texts["policy"], "", SUM)
    for name, stored in {
        "table": table,
        "policy": policy,
        "trial": TrialResult.model_validate_json(texts["trial"]),
    }.items():
        assert stored.model_dump(mode="json") == json.loads(texts[name])
    assert LearnedPolicy(policy)(Graph(PaperRules("sum", 2))) == "sum"
    assert CustomTask((FIXTURES / "planner-task-1.toml").read_text(), "").name == "colours"


def test_a_policy_with_a_damaged_layer_is_refused():
    policy = json.loads((FIXTURES / "planner-policy-1.json").read_text())
    policy["layers"][0][0].pop()
    with pytest.raises(InputError, match="do not fit"):
        read_policy(json.dumps(policy), "p.json", SUM)


@pytest.mark.data
@pytest.mark.parametrize(("published_as", "name"), TASK_NAMES.items())
def test_the_published_tables_give_a_plan_past_their_sizes(published_as, name):
    text = Path(os.environ["TEST_DATA"], "planner", f"rgot_success_{published_as}.json").read_text()
    task = BUILT_IN[name]
    assert read_table(text, "", task, "paper").operations
    value = task.example(task.evaluation_sizes[-1], Random(0))
    assert make_plan(task, value, read_table(text, "", task, "default"), Terms())[2].chance > 0.7


def test_the_tutorials_task_drops_what_is_not_a_quoted_date():
    page = (Path(__file__).parents[2] / "docs" / "tasks.md").read_text()
    task = CustomTask(page.partition("```toml")[2].partition("```")[0], "dates.toml")
    assert task.solve.read("- 5 May\n$40\n6 May", [task.read("Pay $40 by 5 May.")]) == [["5 May"]]


TOML_VALUES = st.sampled_from(["0", "-1", "1e999", "nan", "true", '""', '"("', '"a{99999999999}"', "[]", "[[1]]", "{}"])


@given(st.sampled_from([COLOURS, OLDEST]), st.data())
def test_a_task_file_with_any_slip_is_read_or_refused(text, data):
    lines = text.splitlines()
    for place in data.draw(st.lists(st.integers(0, len(lines) - 1), min_size=1, max_size=3)):
        other_value = TOML_VALUES.map((lines[place].partition("=")[0] + "= ").__add__)
        lines[place] = data.draw(st.one_of(other_value, st.sampled_from(lines), st.text(max_size=9)))
    try:
        task = CustomTask("\n".join(lines), "task.toml")
    except InputError as error:
        assert str(error).startswith("task.toml")
    else:
        assert task.size(task.read("a red door")) > 0


@pytest.mark.parametrize("pattern", ["(", "a{99999999999}", "(" * 5000 + ")" * 5000], ids=["open", "huge", "deep"])
def test_a_pattern_that_does_not_compile_is_refused(pattern):
    with pytest.raises(InputError, match=r"check\.pattern"):
        CustomTask(COLOURS.replace("quoted = true", f'pattern = "{pattern}"'), "task.toml")
