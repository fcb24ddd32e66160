import pytest

from reckon_methods.datasets import (
    Columns,
    LabelledSolution,
    Response,
    holds_step_labels,
    load_examples,
    load_responses,
    load_step_labels,
)

BOXED = r"First \boxed{3} is wrong, so it is $\boxed{\frac{1}{2}}$."


@pytest.mark.parametrize(
    ("row", "gold", "solution"),
    [
        ({"question": "q", "answer": "It is <<2*600=1200>>1200.\n#### 1,200"}, "1200", "It is 1200."),
        ({"problem": "q", "solution": BOXED, "answer": "x+1"}, "x+1", BOXED),
        ({"problem": "q", "answer": "025"}, "25", None),
        ({"problem": "q", "answer": 27.0}, "27", None),
        ({"problem": "q", "answer": 0}, "0", None),
        ({"problem": "q", "solution": BOXED}, r"\frac{1}{2}", BOXED),
        ({"Question": "q", "finalAnswer": ["$2^n$"], "solution": ["One.", "Two."]}, "2^n", "One."),
    ],
)
def test_open_questions(write, row, gold, solution):
    (example,) = load_examples(write([row]))
    assert (example.question, example.gold, example.kind, example.solution) == ("q", gold, "answer", solution)


def test_a_solution_without_a_box_is_not_an_answer(write, refusal):
    assert "has no \\boxed" in refusal(write([{"problem": "q", "solution": "Add the two lengths. " * 3}]))


def test_olympiadbench_context_and_unit(write):
    row = {"context": "Let x be 2.", "question": "Find y.", "final_answer": ["$1$,$2$"], "unit": "km"}
    (example,) = load_examples(write([{**row, "is_multiple_answer": True}]))
    assert example.question.startswith("Let x be 2.\n\nFind y.\n\nIf there are several")
    assert example.question.endswith("km")
    assert example.gold == "1, 2"


def test_strategyqa(write):
    (example,) = load_examples(write([{"question": "Wet?", "answer": False, "facts": ["Dry.", "Hot."]}]))
    assert example.question == "Wet?\n\nAnswer yes or no."
    assert (example.gold, example.kind, example.solution) == ("no", "yes_no", "Dry.\nHot.")


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('{"question": "Sky?", "choices": ["red", "blue", "tan"], "answer": 1}', Columns()),
        ('{"question": "Sky?", "options": ["red", "blue", "tan"], "answer": "blue"}', Columns()),
        ("question;choices;answer\nSky?;['red', 'blue', 'tan'];1", Columns()),
        ("question;choices;answer\nSky?;['red' 'blue' 'tan'];(b)", Columns()),
        ("question,A,B,C,D,answer\nSky?,red,blue,tan,,B", Columns()),
        ("question,Option A,Option B,Option C,answer\nSky?,red,blue,tan,B", Columns()),
        ("ask,x,y,z,key\nSky?,red,blue,tan,B", Columns("ask", "key", "x, y, z")),
    ],
)
def test_choices(write, text, columns):
    (example,) = load_examples(write(text, "a"), columns)
    assert example.question.startswith("Sky?\n\nA. red\nB. blue\nC. tan\n\nAnswer with the letter")
    assert (example.gold, example.kind) == ("B", "choice")


def test_numbers_as_choices(write, refusal):
    assert load_examples(write([{"question": "q", "choices": ["1", "2"], "answer": 1}]))[0].gold == "B"
    text = "question,A,B,C,answer\nq,1,2,3,1\n"
    assert "may be an index or a choice's text" in refusal(write(text, "a.csv"))
    assert [example.gold for example in load_examples(write(text + "q,7,8,9,8", "a.csv"))] == ["A", "B"]


@pytest.mark.parametrize(
    ("choices", "answer", "cause"),
    [
        (["x", "y"], 2, "counted from 0"),
        (["x", "y"], -1, "counted from 0"),
        (["x", ""], 0, "item 2"),
        (["x"], 0, "2 to 26 choices"),
        ("x or y", 0, "not a list"),
        (None, 0, "empty or missing"),
    ],
)
def test_bad_choices(write, refusal, choices, answer, cause):
    good = {"question": "q", "choices": ["x", "y"], "answer": 0}
    message = refusal(write([good, {"question": "q", "choices": choices, "answer": answer}]))
    assert message.startswith(", line 2: ")
    assert cause in message


def test_gpqa_is_shuffled_by_question(write):
    header = "Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3\n"
    rows = [f"Question {number}?,right,x,y,z\n" for number in range(40)]
    examples = load_examples(write(header + "".join(rows), "a.csv"))
    assert {example.gold for example in examples} == set("ABCD")
    assert all(f"\n{example.gold}. right\n" in example.question for example in examples)
    backwards = load_examples(write(header + "".join(reversed(rows)), "a.csv"))
    assert [each.question for each in reversed(backwards)] == [each.question for each in examples]


def test_responses_may_be_empty(write):
    rows = [{"response": response, "answer": 4} for response in ("It is 4.", "", None, 4)]
    assert [each.response for each in load_responses(write(rows))] == ["It is 4.", "", "", "4"]
    source = write("said,key\n,4\n", "a.csv")
    assert load_responses(source, Columns(response="said", answer="key")) == [Response(2, "", "4")]


def test_a_response_is_graded_by_letter_beside_choices(write):
    assert load_responses(write([{"response": "B", "choices": ["x", "y"], "answer": 1}]))[0].gold == "B"


def test_a_missing_response_is_an_error(write, refusal):
    source = write([{"response": "4", "answer": 4}, {"reponse": "4", "answer": 4}])
    assert refusal(source, load=load_responses).startswith(", line 2: 'response' is missing")


def test_step_labels(write, refusal):
    row = {"problem": "q", "steps": ["one", "two"]}
    source = write([{**row, "label": -1}, {**row, "label": 1}])
    assert holds_step_labels(source)
    assert load_step_labels(source) == [
        LabelledSolution(1, "q", ("one", "two"), -1),
        LabelledSolution(2, "q", ("one", "two"), 1),
    ]
    for label in (2, -2, True, None, 0.5):
        assert "(0 to 1), or -1" in refusal(write([{**row, "label": label}]), load=load_step_labels)
    assert "no step labels" in refusal(write([row]), load=load_step_labels)
