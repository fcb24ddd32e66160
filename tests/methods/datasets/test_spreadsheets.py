import contextlib
import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reckon_methods.datasets import Columns, DataError, load_examples

quick = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
QUESTIONS = st.text("ab1é ,;\t|\"'\n\\\u2028", min_size=1, max_size=20).map(str.strip).filter(bool)


@quick
@given(
    rows=st.lists(st.tuples(QUESTIONS, st.integers(-9999, 9999)), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    spelling=st.sampled_from([str.upper, str.title, " {} ".format]),
    titles=st.sampled_from([[], [["Quiz; week 2, final"], []], [["Question", "set 4"]]]),
    padding=st.integers(0, 2),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_any_export_gives_the_same_rows_and_true_lines(
    write, rows, delimiter, newline, quoting, spelling, titles, padding, flags
):
    has_mark, declares_delimiter, has_gaps = flags
    out = io.StringIO()
    out.write("\ufeff" * has_mark + f"sep={delimiter}{newline}" * declares_delimiter)
    writer = csv.writer(out, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    writer.writerows([*titles, [spelling("question"), spelling("answer"), *[""] * padding]])
    expected = []
    for question, answer in rows:
        writer.writerows([["", ""]] * has_gaps)
        expected.append((out.getvalue().count("\n") + 1, question, str(answer)))
        writer.writerow([question, answer, *[""] * padding])
    examples = load_examples(write(out.getvalue(), "a.csv"))
    assert [(example.line, example.question, example.gold) for example in examples] == expected


@quick
@given(
    start=st.sampled_from([b"", b"question,answer\n", b"question;choices;answer\n", b'{"question":"q",']),
    pieces=st.lists(
        st.sampled_from([*b'" , ; [ ] { } : 1 a \xff \x00 "answer": ["a","b"] null'.split(), b"\n"]),
        max_size=12,
    ),
)
def test_any_bytes_give_examples_or_a_data_error(write, start, pieces):
    with contextlib.suppress(DataError):
        examples = load_examples(write(start + b"".join(pieces), "a"))
        assert examples
        assert all(example.question and example.gold for example in examples)


@pytest.mark.parametrize(
    ("delimiter", "cells", "golds"),
    [
        (",", ['"1,234"', "1.234", "007", "TRUE", "False"], ["1234", "1.234", "7", "yes", "no"]),
        (";", ["2.5", "1.234", "1,234"], ["2.5", "1.234", "1234"]),  # the first shows what a point means
        (
            ";",
            ["1,5", "-1.234,50", "1.200", "1,234", "1\u00a0200,5", "7"],
            ["1.5", "-1234.50", "1200", "1.234", "1200.5", "7"],
        ),
        (";", ["0.125", "1, 5", "(1,5)", "[1, 5]"], ["0.125", "1, 5", "(1,5)", "[1, 5]"]),
    ],
)
def test_clear_values(write, delimiter, cells, golds):
    text = f"question{delimiter}answer\n" + "".join(f"q{delimiter}{cell}\n" for cell in cells)
    assert [example.gold for example in load_examples(write(text, "a.csv"))] == golds


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("q;1.234", "may be 1234 or 1.234"),
        ("q;1,234", "may be 1234 or 1.234"),
        ("q;1.234.567", "write 1234567"),
        ("q;#DIV/0!", "spreadsheet's error"),
        ("q;2-Jan", "spreadsheet's date"),
        ("q;1.23457E+11", "spreadsheet's rounding"),
        ("q;N/A", "placeholder"),
        ("q;(7)", "write -7 or 7"),
        ("q;7.5-", "write -7.5 or 7.5"),
        ("Total;3", "summary row"),
        ("q;", "empty or missing"),
        ("Total", "empty or missing"),
        ("this; or that;1", "more cells than the header"),
        ("q;1;", "more cells than the header"),
        ('"never closed;1', "quoted cell"),
        ("question;answer", "header is repeated"),
    ],
)
def test_a_doubtful_row_is_named(write, refusal, row, cause):
    message = refusal(write(f'question;answer\n"two\nlines";1\n{row}\nq;2\n', "a.csv"))
    assert message.startswith(", line 4: ")
    assert cause in message


def test_flags_find_the_header_under_a_title(write):
    source = write("Mathe;Klasse 5\nFrage;Lösung\nZwei plus zwei?;4\n", "a.csv")
    (example,) = load_examples(source, Columns(question="frage", answer="LÖSUNG"))
    assert (example.line, example.question, example.gold) == (3, "Zwei plus zwei?", "4")


def test_rows_sorted_above_the_header_are_not_a_title(write, refusal):
    source = write("Add 1 and 2.,3\nquestion,answer\nSubtract 1 from 2.,1\n", "a.csv")
    assert refusal(source).startswith(", line 1: this looks like a row of data")


def test_unknown_columns_are_listed(write, refusal):
    source = write("Title\nAsk;Reply\nq;4\n", "a.csv")
    assert refusal(source) == ": no question column among 'Ask', 'Reply'; name one with --question-column"
    assert "no column 'Result'" in refusal(source, Columns(question="ask", answer="Result"))


def test_only_columns_that_are_read_must_be_unique(write, refusal):
    assert load_examples(write(",question,answer,note,note\n0,q,1,x,y\n", "a.csv"))[0].gold == "1"
    assert "two columns" in refusal(write("question,answer,Answer\nq,1,2\n", "a.csv"))


def test_a_long_cell(write):
    assert len(load_examples(write(f'question,answer\n"{"x" * 200_000}",1\n', "a.csv"))[0].question) == 200_000
