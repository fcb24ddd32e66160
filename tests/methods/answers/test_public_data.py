"""Agreement with public labels. Run with -s to see the figures."""

import json
import os
import re
from pathlib import Path

import pytest

from reckon_methods.answers import normalise_gold

pytestmark = pytest.mark.data


def rows(name):
    text = (Path(os.environ["TEST_DATA"]) / name).read_text(encoding="utf-8")
    return json.loads(text) if name.endswith(".json") else [json.loads(line) for line in text.splitlines()]


def agreement(title, results):
    """`results` holds a description and whether the grader agreed, for each case."""
    misses = [case for case, agreed in results if not agreed]
    print(f"\n{title}: {len(results) - len(misses)} of {len(results)}", *misses[:40], sep="\n  ")
    return 1 - len(misses) / len(results)


def model_solutions():
    for line, row in enumerate(rows("gsm8k_model_solutions.jsonl"), 1):
        for model, attempt in row.items():
            if isinstance(attempt, dict):
                yield f"line {line} {model}", attempt["solution"], row["ground_truth"], attempt["is_correct"]


def test_gsm8k_labels(grader):
    results = [
        ((name, solution[-80:]), grader.grade(solution, gold).correct == label)
        for name, solution, gold, label in model_solutions()
    ]
    assert len(results) == 3200
    assert agreement("GSM8K labels", results) >= 0.995


def test_gsm8k_labels_without_the_answer_line(grader):
    results = []
    for _, solution, gold, label in model_solutions():
        prose = re.sub(r"<<.*?>>", "", solution.rpartition("\nA:")[0])
        results.append((prose[-110:], grader.grade(prose, gold).correct == label))
    assert agreement("GSM8K labels, unmarked", results) >= 0.98


def test_processbench_labels(grader):
    golds = {row["question"].strip(): row["answer"] for row in rows("gsm8k_test.jsonl")}
    results = [
        (
            row["steps"][-1][-160:],
            grader.grade("\n".join(row["steps"]), gold).correct == row["final_answer_correct"],
        )
        for row in rows("processbench_gsm8k.json")
        if (gold := golds.get(row["problem"].strip()))
    ]
    assert agreement("ProcessBench labels", results) >= 0.98


def olympiad_answers():
    return sorted({part for row in rows("olympiadbench.jsonl") for part in row["final_answer"]})


def rewritings(gold):
    """Other spellings of the same answer."""
    yield gold.replace(r"\frac", r"\dfrac").replace("(", r"\left(").replace(")", r"\right)")
    yield re.sub(r"(?<![\w.{^])(\d+)(?![\d.{}^])", r"\1.0", gold)
    yield re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", gold)
    yield re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", lambda m: rf"\frac{{{3 * int(m[1])}}}{{{3 * int(m[2])}}}", gold)
    yield re.sub(r"\\sqrt\{(\d+)\}", r"sqrt(\1)", gold).replace(r"\pi", "π").replace("-", "\u2212")
    yield re.sub(r"\^\{(\w+)\}", r"**(\1)", gold)
    if re.match(r"\w(\(\w\))? ?=[^=,]*$", gold):
        yield gold.partition("=")[2]
    if not re.search(r"[,=%°]|\\geq", gold):
        yield rf"\frac{{2({gold})}}{{2}}"
        yield f"1+{gold}-1"
    if "(" not in gold and "[" not in gold and "=" not in gold:
        yield ", ".join(reversed(gold.split(",")))
    if re.fullmatch(r"(\([^()]*\),? ?)+", gold):
        yield " and ".join(reversed(re.findall(r"\([^()]*\)", gold)))


def changes(gold):
    """The answer with one digit, sign or bracket changed: the first and the last of each."""
    swaps = {"+": "-", "-": "+"} | {str(d): str(d % 9 + 1) for d in range(10)}
    for pattern in (r"\d", "[-+]"):
        found = list(re.finditer(pattern, gold))
        for match in found[:1] + found[-1:]:
            yield gold[: match.start()] + swaps[match[0]] + gold[match.end() :]
    if re.match(r"[1-9]|\\frac|\\sqrt", gold):
        yield "-" + gold
    if r"\lfloor" in gold:
        yield gold.replace("floor", "ceil")
    for match in list(re.finditer(r"[(\[]([^()]*,[^()]*)[)\]]", gold))[:1]:
        for left, right in ("()", "(]", "[)", "[]", (r"\{", r"\}")):
            yield gold[: match.start()] + left + match[1] + right + gold[match.end() :]


def test_olympiad_answers_equal_themselves(grader):
    results = [
        (gold, grader.grade(rf"So it is \boxed{{{gold[0]}}}.", normalise_gold(gold)).correct)
        for gold in (row["final_answer"] for row in rows("olympiadbench.jsonl"))
    ]
    assert agreement("OlympiadBench, itself", results) == 1


@pytest.mark.parametrize(("variants", "equal"), [(rewritings, True), (changes, False)])
def test_olympiad_variants(grader, variants, equal):
    results = [
        ((variant, gold), grader.grade(rf"\boxed{{{variant}}}", gold).correct == equal)
        for gold in sorted(set(map(normalise_gold, olympiad_answers())))
        for variant in sorted(set(variants(gold)) - {gold})
    ]
    assert agreement(f"OlympiadBench, {variants.__name__}", results) == 1
