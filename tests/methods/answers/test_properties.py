from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reckon_methods.answers import extract_answer, normalise_gold, parse_gold
from reckon_methods.answers.matching import plan_comparisons
from reckon_methods.answers.notation import tidy
from reckon_methods.answers.numerals import read_number
from reckon_methods.answers.plain import compare_plainly

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)

PIECES = [
    *"{}()[]$\\*.,-/^ \n10eA%\u0663²",
    *(r"\boxed{", r"\frac{", r"\text{", r"\(", "**", "####", "```", "```python\n", "<think>", "</think>"),
    *("The answer is ", "Answer:", "A: ", "Yes, ", "So ", " or ", "1,000", "1e9", " is ", "<<", "if "),
    *("[[1,", r"\begin{matrix}", '{"', "1 ", "1 000", "A, ", "1!", "1<", "答案", " cm", "```output\n", r"\boxed{1} "),
]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@quick
@given(noise)
def test_any_text_gives_an_answer_or_none(text):
    marked, any_answer = extract_answer(text, marked_only=True), extract_answer(text)
    assert any_answer != ""
    assert marked in (None, any_answer)


@quick
@given(noise.filter(lambda text: "</think>" not in text), st.integers())
def test_nothing_in_the_thinking_changes_the_answer(thinking, number):
    assert extract_answer(f"<think>{thinking}</think>So it is {number}.") == str(number)


@quick
@given(noise, noise)
def test_plain_comparison_is_symmetric(a, b):
    assert compare_plainly(tidy(a), tidy(b)) == compare_plainly(tidy(b), tidy(a))


@quick
@given(noise)
def test_gold_is_text_or_refused(text):
    try:
        assert normalise_gold(text).strip()
    except ValueError as error:
        assert "gold answer" in str(error)


@quick
@given(
    st.integers(),
    st.sampled_from(["{}", "{:,}", "${:,}", "{}.00", "{} apples"]),
    st.sampled_from([r"\boxed{%s}", "#### %s", "The answer is **%s**.", "So she has %s in 2 bags."]),
)
def test_an_integer_matches_itself_and_not_its_neighbour(grader, number, spelling, reply):
    response = reply % spelling.format(number)
    assert grader.grade(response, str(number)).correct
    assert not grader.grade(response, str(number + 1)).correct


@quick
@given(st.fractions())
def test_fractions_are_read_exactly(value):
    top, bottom = value.as_integer_ratio()
    assert read_number(f"{top}/{bottom}").value == read_number(rf"\frac{{{top}}}{{{bottom}}}").value == value


@quick
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_printed_floats_are_read_exactly(value):
    assert read_number(normalise_gold(value)).value == Fraction(repr(value))


@pytest.mark.parametrize("piece", PIECES)
def test_floods_finish(piece):
    """Anything quadratic would not get through these."""
    assert extract_answer(piece * (200_000 // len(piece))) != ""


@pytest.mark.parametrize("piece", PIECES)
def test_floods_are_graded_against_every_kind_of_gold(piece):
    for gold in ("B", "no", "the red sea", '{"a": 1}'):
        for reply in (piece * (20_000 // len(piece)), rf"\boxed{{5}} The answer is {piece * (5_000 // len(piece))}"):
            assert plan_comparisons(reply, parse_gold(gold)).answer != ""


@pytest.mark.parametrize("piece", ["1 = ", "1, ", "(1) ", "x^"])
def test_long_chains_inside_a_box_finish(piece):
    assert extract_answer(rf"\boxed{{{piece * 4000}=}}")
