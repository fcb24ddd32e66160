"""The shipped policy, on scripted and simulated models."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reckon.errors import InvalidRequestError, UnavailableError
from reckon_methods.navigation.questions import Sort, sort_of
from reckon_methods.sampling.single import attempt_from
from reckon_methods.tools.program import without_float_noise

WITH_CODE = ("reasoner", "navigator", "generation", "sandbox")
QUESTION = "What is 6 times 7?"


def wants_code(call):
    return "Python program" in call.prompt


def saying(prose, program=None):
    return lambda call: f"```python\n{program}\n```\n" if wants_code(call) else prose


def blocks(solution):
    return [step.text for step in solution.steps if step.kind == "choice"]


async def test_it_is_the_default_and_stops_once_two_attempts_agree(deployed, flavour):
    client, model = await deployed(saying("6 * 7 is \\boxed{42}.", "print(6 * 7.0)"), names=WITH_CODE, flavour=flavour)
    solution = await client.solve(QUESTION)
    assert (solution.strategy, solution.answer, solution.text) == ("auto", "42", "6 * 7 is \\boxed{42}.")
    assert (solution.usage.calls, solution.usage.output_tokens) == (2, sum(call.tokens_sent for call in model.calls))
    last = [step for step in solution.steps if step.kind == "choice"][-1]
    assert (last.text, last.state["votes"], max(last.values, key=last.values.get)) == ("terminate", 2, "terminate")


async def test_its_first_attempt_is_that_of_cot(deployed):
    client, model = await deployed()
    await client.solve(QUESTION, strategy="cot")
    await client.solve(QUESTION)
    cot, first, *_ = model.calls
    assert (cot.prompt, cot.body["temperature"]) == (first.prompt, first.body["temperature"])


async def test_later_attempts_overrule_the_first(deployed):
    client, _ = await deployed(["6 * 7 is \\boxed{41}.", "6 * 7 is \\boxed{42}."])
    assert (await client.solve(QUESTION)).answer == "42"


async def test_a_failed_program_is_corrected(deployed):
    script = ["\\boxed{41}", "```python\nprint(six * 7)\n```\n", "```python\nprint(6 * 7)\n```\n"]
    client, _ = await deployed(script, names=WITH_CODE)
    solution = await client.solve(QUESTION, policy="prose+program+program")
    assert solution.answer == "42"
    assert [step.discarded for step in solution.steps if step.kind == "output"] == [True, False, False]


async def test_output_that_is_not_a_number_goes_back_to_the_model(deployed):
    script = ["\\boxed{3}", "```python\nprint('sqrt(2)/2')\n```\n", "That is \\boxed{\\frac{\\sqrt{2}}{2}}."]
    client, _ = await deployed(script, names=WITH_CODE)
    solution = await client.solve(QUESTION, policy="prose+program")
    assert [step.text for step in solution.steps if step.kind == "vote"] == ["3", "\\frac{\\sqrt{2}}{2}"]


@pytest.mark.parametrize("block", ["decompose", "debate", "refine"])
async def test_rlot_s_blocks_make_whole_attempts(deployed, block):
    client, _ = await deployed(lambda call: "\\boxed{42}" if "boxed" in call.prompt else " Multiply.")
    solution = await client.solve(QUESTION, policy=f"prose+{block}")
    assert [step.text for step in solution.steps if step.kind == "vote"] == ["42", "42"]
    assert solution.usage.calls > 3


async def test_without_a_sandbox_it_writes_no_code(deployed):
    answers = iter(range(100))
    client, model = await deployed(lambda call: f"\\boxed{{{next(answers)}}}")
    assert (await client.solve(QUESTION, effort="high")).status == "answered"
    assert len(model.calls) > 2
    assert not any(map(wants_code, model.calls))


async def test_a_sandbox_that_is_down_is_a_fault(deploy, unused_tcp_port):
    settings = {"sandbox_address": f"127.0.0.1:{unused_tcp_port}"}
    client, _ = await deploy(names=WITH_CODE[:3], settings=settings)
    with pytest.raises(UnavailableError):
        await client.solve(QUESTION)


async def test_a_question_with_no_short_answer_gets_one_reply(deployed):
    client, _ = await deployed(["Roses are red.\nViolets are blue."], names=WITH_CODE)
    solution = await client.solve("Write a poem.", effort="high")
    assert (solution.status, solution.text, solution.usage.calls) == (
        "no_answer",
        "Roses are red.\nViolets are blue.",
        1,
    )


@pytest.mark.parametrize(
    ("reply", "sort"),
    [
        ("The crisis of 2007-2008 cost 9 million jobs.", Sort.OPEN),
        ("\\boxed{\\text{Short waves scatter more in the air}}", Sort.OPEN),
        ("```python\nx = 0\n```\nIt returns \\boxed{0}.", Sort.OPEN),
        ("\\boxed{Yes}", Sort.NAMED),
        ("\\boxed{B}", Sort.NAMED),
        ("\\boxed{Lima}", Sort.NAMED),
        ("Tom now has 3 + 2 = 5 cats.", Sort.COMPUTED),
        ("\\boxed{\\frac{\\sqrt{x}}{2}}", Sort.COMPUTED),
    ],
)
def test_sorts_of_question(reply, sort):
    assert sort_of(attempt_from(reply, cut_off=False)) is sort


@pytest.mark.parametrize(("limit", "calls"), [({"samples": 1}, 1), ({"samples": 2}, 2), ({"max_tokens": 6}, 1)])
async def test_limits_hold(deployed, limit, calls):
    answers = iter(range(100))
    client, _ = await deployed(lambda call: f"\\boxed{{{next(answers)}}}")
    solution = await client.solve(QUESTION, effort="high", **limit)
    assert (solution.status, solution.usage.calls) == ("answered", calls)


@pytest.mark.parametrize(
    ("options", "cause"), [({"effort": "max"}, "bad effort"), ({"policy": "brief"}, "begins with")]
)
async def test_bad_options(deployed, options, cause):
    client, _ = await deployed()
    with pytest.raises(InvalidRequestError, match=cause):
        await client.solve(QUESTION, **options)


@pytest.mark.parametrize(
    ("printed", "number"),
    [
        ("72.0", "72"),
        ("-0.0", "0"),
        ("0.30000000000000004", "0.3"),
        ("17.999999999999996", "18"),
        ("0.000012", "0.000012"),
    ],
)
def test_float_noise_is_dropped(printed, number):
    assert without_float_noise(printed) == number


@given(st.integers(-(10**40), 10**40))
def test_whole_numbers_keep_every_digit(number):
    assert without_float_noise(str(number)) == without_float_noise(f"{number}.0") == str(number)
