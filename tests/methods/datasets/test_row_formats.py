"""Rows in the formats of public data sets. Every row is written for these tests."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reckon_methods.datasets import Columns, DataError, load_examples, load_responses, load_step_labels, read_table

SYSTEM = {"role": "system", "content": "Count in metres."}
USER = {"role": "user", "content": "How far?"}
PASSAGE = "Ann walks 3 km and then 4 km."
COLOURS = ["red", "blue", "tan"]
LABELLED = [{"label": label, "text": text} for label, text in zip("ABC", COLOURS, strict=True)]


def make_reply(content):
    return {"role": "assistant", "content": content}


OPEN_ROWS = {
    "svamp": ({"Body": PASSAGE, "Question": "How far?", "Answer": 7.0}, f"{PASSAGE}\n\nHow far?"),
    "squad": (
        {"context": PASSAGE, "question": "How far?", "answers": {"text": ["7"], "answer_start": [3]}},
        f"{PASSAGE}\n\nHow far?",
    ),
    "passages": ({"passages": ["One.", "Two."], "question": "How far?", "answer": 7}, "One.\nTwo.\n\nHow far?"),
    "tabmwp": (
        {"table_title": "Her walks", "table": "3 | 4", "question": "How far?", "choices": None, "answer": "7"},
        "Her walks\n\n3 | 4\n\nHow far?",
    ),
    "passage already in the question": (
        {"body": PASSAGE, "question": f"{PASSAGE} Far?", "answer": 7},
        f"{PASSAGE} Far?",
    ),
    "alpaca": ({"instruction": "Add.", "input": "3, 4", "output": "3 + 4 = 7. The answer is 7."}, "Add.\n\n3, 4"),
    "alpaca without input": ({"instruction": "Add 3 and 4.", "input": "", "output": "7"}, "Add 3 and 4."),
    "document id": ({"document": "walks/17.pdf", "question": "How far?", "answer": 7}, "How far?"),
    "bbh": ({"input": "3 + 4 =", "target": "7"}, "3 + 4 ="),
    "mgsm": ({"question": "How far?", "answer": None, "answer_number": 7}, "How far?"),
    "null options": ({"question": "How far?", "options": None, "answer": "7"}, "How far?"),
    "verl": (
        {"prompt": [SYSTEM, USER], "reward_model": {"style": "rule", "ground_truth": "7"}, "extra_info": {"index": 0}},
        "Count in metres.\n\nHow far?",
    ),
    "slime": ({"prompt": [USER], "label": "7"}, "How far?"),
    "openai evals": ({"input": [SYSTEM, USER], "ideal": "7"}, "Count in metres.\n\nHow far?"),
    "trl": ({"prompt": [USER], "completion": [make_reply(r"It is \boxed{7}.")]}, "How far?"),
    "messages and answer": ({"messages": [USER], "answer": 7}, "How far?"),
    "messages and thinking": ({"messages": [USER, make_reply("<think>\\boxed{5}</think>\n#### 7")]}, "How far?"),
    "earlier turns": (
        {"messages": [SYSTEM, {"role": "user", "content": PASSAGE}, make_reply("Noted."), USER, make_reply("7")]},
        f"Count in metres.\n\nUser: {PASSAGE}\n\nAssistant: Noted.\n\nUser: How far?",
    ),
    "content parts": (
        {"messages": [{"role": "user", "content": [{"type": "text", "text": text} for text in "ab"]}], "answer": 7},
        "a\nb",
    ),
    "sharegpt": (
        {
            "system": "Be exact.",
            "conversations": [{"from": "human", "value": "How far?"}, {"from": "gpt", "value": "The answer is 7."}],
        },
        "Be exact.\n\nHow far?",
    ),
}
CHOICE_ROWS = {
    "arc on the hub": {"question": "Sky?", "choices": {"text": COLOURS, "label": list("ABC")}, "answerKey": "B"},
    "arc with digits": {"question": "Sky?", "choices": {"text": COLOURS, "label": list("123")}, "answerKey": "2"},
    "commonsenseqa": {"question": {"stem": "Sky?", "choices": LABELLED}, "answerKey": "B"},
    "openbookqa": {"question_stem": "Sky?", "choices": LABELLED, "answerKey": "B"},
    "medqa": {"question": "Sky?", "options": dict(zip("ABC", COLOURS, strict=True)), "answer": "blue"},
    "aqua": {"question": "Sky?", "options": ["A)red", "B)blue", "C)tan"], "rationale": "Look up.", "correct": "B"},
    "agieval": {"passage": None, "question": "Sky?", "options": ["(A)red", "(B)blue", "(C)tan"], "label": "B"},
    "mathqa": {"Problem": "Sky?", "options": "a ) red , b ) blue , c ) tan", "correct": "b"},
    "sat": {"question": "Sky?", "options": "A) red B) blue C) tan", "Answer": "B"},
    "mmlu-pro": {"question": "Sky?", "options": COLOURS, "answer": "B", "answer_index": 1},
    "hellaswag": {"ctx": "Sky?", "endings": COLOURS, "label": "1"},
    "numbered columns": {"question": "Sky?", "option1": "red", "option2": "blue", "option3": "tan", "answer": 2},
    "medmcqa": {"question": "Sky?", "opa": "red", "opb": "blue", "opc": "tan", "cop": 1},
    "social iqa": {"question": "Sky?", "answerA": "red", "answerB": "blue", "answerC": "tan", "correct": "B"},
    "cosmos qa": {"question": "Sky?", "answer0": "red", "answer1": "blue", "answer2": "tan", "label": 1},
    "reclor": {"question": "Sky?", "answers": COLOURS, "label": 1},
    "letter and text": {"question": "Sky?", "choices": COLOURS, "answer": "B) Blue"},
}


@pytest.fixture(params=["jsonl", "parquet", "csv"])
def save_rows(request, write, tmp_path):
    """Save rows in each format. CSV is as pandas writes it after reading Parquet, with numpy's arrays in its cells."""

    def save(rows):
        if request.param == "jsonl":
            return write(rows)
        pq.write_table(pa.Table.from_pylist(rows), path := tmp_path / "data.parquet")
        return write(pd.read_parquet(path).to_csv(index=False), "data.csv") if request.param == "csv" else str(path)

    return save


@pytest.mark.parametrize("name", OPEN_ROWS)
def test_open_question_keeps_every_part(save_rows, caplog, name):
    row, question = OPEN_ROWS[name]
    (example,) = load_examples(save_rows([row]))
    assert (example.question, example.gold, example.kind) == (question, "7", "answer")
    assert not caplog.messages


@pytest.mark.parametrize("name", CHOICE_ROWS)
def test_choices_load(save_rows, name):
    (example,) = load_examples(save_rows([CHOICE_ROWS[name]]))
    assert example.question == "Sky?\n\nA. red\nB. blue\nC. tan\n\nAnswer with the letter of the right choice."
    assert (example.gold, example.choices) == ("B", tuple(COLOURS))


@pytest.mark.parametrize(
    ("row", "correct_text"),
    [
        ({"goal": "Dry it.", "sol1": "sun", "sol2": "rain", "label": 1}, "rain"),
        ({"sentence": "_ is wet.", "option1": "sun", "option2": "rain", "answer": "1"}, "sun"),
        ({"question": "Wet?", "A": "sun", "B": "rain", "answer": "B"}, "rain"),
        ({"question": "Wet?", "distractor1": "sun", "distractor2": "sand", "correct_answer": "rain"}, "rain"),
        ({"question": "Wet?", "incorrect_answers": ["sun", "sand"], "correct_answer": "rain"}, "rain"),
        ({"input": "Wet?", "target_scores": {"sun": 0, "rain": 1}}, "rain"),
        ({"question": "Wet?", "mc1_targets": {"choices": ["rain", "sun"], "labels": [1, 0]}}, "rain"),
        ({"question": "Last?", "options": [f"no. {number}" for number in range(12)], "answer": "L"}, "no. 11"),
    ],
)
def test_gold_letter_names_correct_option(write, row, correct_text):
    (example,) = load_examples(write([row]))
    assert f"\n{example.gold}. {correct_text}\n" in example.question


@pytest.mark.parametrize("answer", [{"answer": True}, {"label": 1}, {"label": True}])
def test_boolq_keeps_passage(write, answer):
    (example,) = load_examples(write([{"question": "far", "passage": PASSAGE, **answer}]))
    assert (example.question, example.gold) == (f"{PASSAGE}\n\nfar\n\nAnswer yes or no.", "yes")


@pytest.mark.parametrize(
    "answer",
    [
        {"answers": {"text": ["Rome", "Roma", "Rome"], "answer_start": [0, 9, 0]}},
        {"answers": [{"text": "Rome", "answer_start": 0}, {"text": "Roma", "answer_start": 9}]},
        {"answer": {"value": "Rome", "aliases": ["Roma", "Rome"]}},
        {"answer": "Rome", "aliases": ["Roma"]},
        {"reward_model": {"ground_truth": {"target": ["Rome", "Roma"]}}},
    ],
)
def test_accepted_answers_are_alternatives(save_rows, answer):
    source = save_rows([{"question": "Where?", "response": "Roma", **answer}])
    for (loaded,) in (load_examples(source), load_responses(source)):
        assert (loaded.gold, loaded.alternative_golds) == ("Rome", ("Roma",))


def test_rows_with_and_without_choices_mix(save_rows):
    rows = [{"question": "q", "options": COLOURS, "answer": "B"}, {"question": "q", "options": None, "answer": "2"}]
    assert [(row.kind, row.gold) for row in load_examples(save_rows(rows))] == [("choice", "B"), ("answer", "2")]


def test_several_correct_choices(write):
    examples = load_examples(write([{"question": "q", "choices": COLOURS, "answer": key} for key in ("C, A", ["B"])]))
    assert [example.gold for example in examples] == ["AC", "B"]
    assert all(example.question.endswith("letters of all the right choices.") for example in examples)


def test_reply_is_solution_and_response(write):
    source = write([{"messages": [USER, make_reply("3 + 4, so 7.")], "answer": 7}])
    assert load_examples(source)[0].solution == load_responses(source)[0].response == "3 + 4, so 7."


def test_enclosed_rows_inherit_their_passage(write):
    questions = [{"question": text, "answers": [{"text": "7"}]} for text in ("How far?", "How long?")]
    document = {"version": "1", "data": [{"title": "Ann", "paragraphs": [{"context": PASSAGE, "qas": questions}]}]}
    examples = load_examples(write(json.dumps(document), "a.json"))
    assert [example.question for example in examples] == [f"{PASSAGE}\n\nHow far?", f"{PASSAGE}\n\nHow long?"]
    keyed_by_id = {"7": {"question": "a", "answer": 1}, "9": {"question": "b", "answer": 2}}
    assert [example.gold for example in load_examples(write(json.dumps(keyed_by_id), "a.json"))] == ["1", "2"]


@pytest.mark.parametrize("key", ["answers", "prompt", "rows"])
def test_wrapper_may_have_any_name(write, key):
    document = {"input": "walks.csv", key: [{"response": "7", "answer": 7}] * 2}
    assert [response.line for response in load_responses(write(json.dumps(document), "a.json"))] == [1, 2]


def test_flags_take_dotted_paths(save_rows):
    row = {"item": {"turns": ["Sky?", "x"], "meta": {"Right Key": "B"}, "pick": COLOURS}, "out": {"text": "B"}}
    columns = Columns("item.turns.0", "item.meta.right_key", "item.pick", "out.text")
    assert load_examples(save_rows([row]), columns)[0].question.startswith("Sky?\n\nA. red")
    (response,) = load_responses(save_rows([row]), columns)
    assert (response.response, response.gold) == ("B", "B")


def test_unused_text_is_named_until_flag_includes_it(save_rows, caplog):
    source = save_rows([{"setup": PASSAGE, "subject": "walks in town", "question": "How far?", "answer": 7}])
    assert load_examples(source)[0].question == "How far?"
    (message,) = caplog.messages
    assert "text in 'setup';" in message and "--question-column" in message
    assert load_examples(source, Columns(question="setup,question"))[0].question == f"{PASSAGE}\n\nHow far?"
    assert len(caplog.messages) == 1


def test_step_labels_keep_passage_and_are_not_answers(write, refusal):
    source = write([{"context": PASSAGE, "problem": "How far?", "steps": ["3 + 4", "7"], "label": -1}])
    assert load_step_labels(source)[0].question == f"{PASSAGE}\n\nHow far?"
    assert "no answer column" in refusal(source)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"messages": [USER, make_reply("Let me see. Ann walks a long way, all told.")]}, "--answer-column"),
        ({"messages": [SYSTEM], "answer": 7}, "no user message"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}], "answer": 7}, "only text"),
        ({"question": "q", "images": ["a.png"], "answer": 7}, "--question-column question"),
        ({"sentence": "Fine.", "label": 1}, "class indices"),
        ({"question": "q", "reward": {"truth": 7}}, "'reward.truth'; name one with --answer-column"),
        ({"prompt": [USER], "ability": "code", "reward_model": {"ground_truth": "{}"}}, "coding task"),
    ],
)
def test_unusable_row_is_rejected_with_cause(write, refusal, row, cause):
    assert cause in refusal(write([row]))


def make_indexed_rows(answers):
    return [{"question": "q", "choices": ["w", "x", "y", "z"], "answer": answer} for answer in answers]


def test_indices_without_zero_are_ambiguous(save_rows, refusal):
    source = save_rows(make_indexed_rows([1, 2, 3] * 3))
    assert "ambiguous" in refusal(source) and "--answer-column 'answer:from-0' or 'answer:from-1'" in refusal(source)
    for flag, golds in (("answer:from-0", "BCD"), ("answer:from-1", "ABC")):
        assert "".join(example.gold for example in load_examples(source, Columns(answer=flag))) == golds * 3


@pytest.mark.parametrize(
    ("answers", "golds", "warns"), [([1, 4], "AD", False), ([0, 3], "AD", False), ([1], "B", True)]
)
def test_first_index_is_inferred(write, caplog, answers, golds, warns):
    assert "".join(example.gold for example in load_examples(write(make_indexed_rows(answers)))) == golds
    assert ("ambiguous" in caplog.text) == warns


def test_options_that_are_letters_are_ambiguous(write, refusal, caplog):
    row = {"question": "q", "choices": ["C", "D", "A", "B"], "answer": "C"}
    assert "may be a letter or a choice's text; pass --answer-column 'answer:letter'" in refusal(write([row]))
    assert load_examples(write([row]), Columns(answer="answer:letter"))[0].gold == "C"
    assert load_examples(write([row]), Columns(answer="answer:text"))[0].gold == "A"
    assert load_examples(write([row, *make_indexed_rows("A")]))[0].gold == "C"
    assert "line 1 is also another choice's text" in caplog.text


def test_questions_of_earlier_releases_are_unchanged(write):
    """Stored runs resume only if these stay the same."""
    row = {"question": "Sky?", "options": ["A) red", "B) blue"], "answer": "B", "rationale": "Look up."}
    (example,) = load_examples(write([row]))
    assert example.question == "Sky?\n\nA. A) red\nB. B) blue\n\nAnswer with the letter of the right choice."
    assert example.solution is None


KEYS = st.sampled_from(
    ["question", "prompt", "messages", "input", "context", "choices", "answer", "answers", "label", "A", "B", "data"]
) | st.sampled_from(["role", "content", "text", "stem", "reward_model", "ground_truth", "target_scores", "response"])
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 2.5, "", "A", "B", "user", "assistant", "a b c", "A) x B) y", "[1]", "{'a'"]),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck))
@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=4), min_size=1, max_size=2))
def test_any_rows_load_whole_or_raise_data_error(write, rows):
    source = write([{"question": "q", "response": "r", "label": "A"} | row for row in rows])
    for load in (load_examples, load_responses):
        try:
            loaded = load(source)
        except DataError as error:
            assert str(error).startswith(source)
        else:
            assert len(loaded) == len(read_table(source).rows) and all(row.gold for row in loaded)
