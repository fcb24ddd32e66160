import pytest

from reckon_methods.answers import Reply, Verdict, extract_answer, split_thinking

MARKED = [
    (r"so \boxed{12}. Checking again gives \boxed{12}", "12"),
    (r"\boxed{5}. No wait, \boxed{6}", "6"),
    (r"$x = \boxed{2}$ or $x = \boxed{3}$", "2, 3"),
    (r"\boxed{12}, \boxed{12}", "12"),
    ("\\boxed{5}\n\n\\boxed{6}", "6"),
    (r"\boxed{\$7{,}250}", "7250"),
    (r"\boxed{10,\!080}", "10080"),
    (r"\boxed{\text{C}}", "C"),
    (r"\boxed{\textbf{(C)}\ 42}", "C"),
    (r"\boxed{18 \text{ dollars}}", "18"),
    (r"\boxed{\dfrac{1}{\sqrt{2}}}", r"\frac{1}{\sqrt{2}}"),
    (r"\boxed{\left\{1, 2\right\}}", r"\{1, 2\}"),
    (r"\boxed{\boxed{4}}", "4"),
    (r"It is \boxed{4}. Put it in \boxed{}", "4"),
    (r"I will use \boxed{...}. The answer is 8.", "8"),
    (r"It is \boxed{42", "42"),
    (r"\boxed{42}. Again, \boxed{4", "42"),
    (r"$\boxed 7$", "7"),
    (r"\boxed{-}\boxed{\infty}", r"\infty"),
    ("#### 9\n" + "More prose with 3 numbers in it. " * 20, "9"),
    ("#### 9 " + "and then it just keeps on talking about things " * 10, "9"),
    ("#### 9. That took 3 steps.", "9"),
    ("#### -1,200", "-1200"),
    ("#### 1. Add them\n2 + 2 = 4\n#### Final Answer\n4", "4"),
    ("ANSWER: **C**", "C"),
    ("**Answer:** (b)", "B"),
    ("**Final Answer: 12**", "12"),
    ("The correct answer is D) 42 metres.", "D"),
    ("The answer is B because 3 > 2.", "B"),
    ("The correct option is (E).", "E"),
    ("The answer is 5. Earlier I had 7.", "5"),
    ("The answer is 5. No, the answer is 6.", "6"),
    ("The answer is 5. The answer is not 7.", "5"),
    ("The answer is 3 bolts for 2 robes.", "3"),
    ("The answer is 5 m.", "5"),
    ("The answer is \u22123.5.", "-3.5"),
    ("The answer is 5 or 6.", "5 or 6"),
    ("The answer is $x^2 + 1$, since 2 > 1.", "x^2 + 1"),
    ("The answer is 2**10.", "2**10"),
    ("The answer is:\n\\[\n\\frac{3}{4}\n\\]", r"\frac{3}{4}"),
    ("Final Answer: The final answer is $7$. I hope it is correct.", "7"),
    ("The answer is 42!", "42"),
    ("The answer is $5!$.", "5!"),
    ("The answer is 5 - 2 = 3.", "3"),
    ("The answer is (A) and not (B).", "A"),
    ("The answer is 12 and the remainder is 3.", "12"),
    (r"\boxed{4^{\text{th}}}", "4"),
    ("The answer is Paris.", "Paris"),
    ("So the answer is No.", "no"),
    ("Answer: Yes, since 3 is odd.", "yes"),
    ("Answer: She makes $18 every day.", "18"),
    ("<answer>42</answer>", "42"),
    ('{"answer": 42}', "42"),
    ("2 + 2 = <<2+2=4>>4\nA: 4", "4"),
    ("**Step 1:** add 2.\nShe has **14** apples in 3 bags.", "14"),
    ("The capital is **Paris**.", "Paris"),
    (r"try \boxed{5}</think>It is \boxed{6}", "6"),
    ("\\boxed{3}\n```python\nprint('```', r'\\boxed{4}')\n```\n", "3"),
]
UNMARKED = [
    ("So she makes $18 every day.", "18"),
    ("Therefore, it takes 3 bolts for 2 robes.", "3"),
    ("After 4 weeks, he has $1,250.50 left.", "1250.50"),
    ("The cost of 3 apples is $6.", "6"),
    ("She needs 6 dollars to buy 3 apples.", "6"),
    ("So he pays $5 and gets $15 - $5 = $10 back.", "10"),
    ("The temperature falls to -5 degrees.", "-5"),
    ("It has 10-3=7 legs.", "7"),
    ("So the chance is 25%.", "25%"),
    ("He eats 2 1/2 pies.", "2 1/2"),
    ("It takes 90 minutes (1.5 hours).", "90"),
    ("She has 12 left. Let me know if you need 1 more example!", "12"),
    ("She had 5. So she has three left.", "3"),
    (r"So the area is $2\sqrt{3}$ square units.", r"2\sqrt{3}"),
    ("She sells **9** eggs.\nSo she makes $18.", "18"),
    ("Answer: She starts with 3 apples.\nThen she has 5.", "5"),
    ("A: 3 apples and 2 pears make 5 fruits. Half of 10 is 5. So she has 7.", "7"),
    ("#### Step 1\nAdd them.\n#### 2. Finish\nShe has 8.", "8"),
    ("```python\nprint(6 * 7)\n```\n```output\n42\n```", "42"),
    ("Yes, it has 4 legs.", "yes"),
    ("No. A cat is smaller.", "no"),
    ("No cats are among the 5 pets.", "5"),
    ("B. The mitochondria", "B"),
    ("It costs between $5 and $10, so she pays $7.", "7"),
    ("It weighs 1600g + 1000g = 2600g.", "2600"),
    ("Answer:\n1. Add 2 and 3.\n2. She has 5.", "5"),
    ("Paris", "Paris"),
    ("carbon dioxide.", "carbon dioxide"),
    ("1,024", "1024"),
    ("(1, 2)", "(1, 2)"),
]
NO_ANSWER = [
    "",
    " \n",
    "I am not sure.",
    "Let me think",
    r"\boxed{}",
    r"\boxed{\frac{1}{",
    r"\boxed{\frac{1}",
    r"<think>Maybe \boxed{5}. Restating the ",
    r"<think>The answer is 5</think>",
    "```python\nanswer = 5  # The answer is 5\n```",
    "Here: ```python\nprint(r'\\boxed{5}')",
    "What is 2 + 2?",
]


@pytest.mark.parametrize(("text", "answer"), MARKED, ids=lambda text: text[:40])
def test_marked_answers(text, answer):
    assert extract_answer(text) == extract_answer(text, marked_only=True) == answer


@pytest.mark.parametrize(("text", "answer"), UNMARKED)
def test_conclusions_count_unless_marks_are_required(text, answer):
    assert extract_answer(text) == answer
    assert extract_answer(text, marked_only=True) is None


@pytest.mark.parametrize("text", NO_ANSWER)
def test_no_answer(text):
    assert extract_answer(text) is None


@pytest.mark.parametrize(
    ("response", "golds", "extracted"),
    [
        ("Yes, she has 18 left.", ["18", "7"], "18"),
        ("There are twelve of them", ["12", "7"], None),
        ("There are twelve.", ["12", "7"], "12"),
        ("With 3 bonds, it must be (B).", ["B", "C"], "B"),
        ("A) 1\nB) 2\nC) 3\nI pick B.", ["B", "C"], "B"),
        ("A) 1\nB) 2\nC) 3", ["A", "C"], None),
        ("The answer is 42, which is option C.", ["C", "A"], "C"),
        ("It weighs 3 tons, so the claim is false.", ["no", "yes"], "no"),
        ("There is no way to tell.", ["no", "yes"], None),
    ],
)
def test_the_kind_of_gold_guides_extraction_and_its_value_does_not(grader, response, golds, extracted):
    for gold in golds:
        assert grader.grade(response, gold) == Verdict(extracted, extracted == gold)


def test_grading_holds_units_against_each_other(grader):
    assert grader.grade(r"\boxed{5 \text{ cm}}", "5 centimetres") == Verdict("5", True)
    assert grader.grade(r"\boxed{5 \text{ cm}}", r"5\text{ m}") == Verdict("5", False)


@pytest.mark.parametrize(
    ("text", "reasoning", "content"),
    [
        ("plain", "", "plain"),
        ("<think>hm</think>\n\n8", "hm", "8"),
        ("hm</think>8", "hm", "8"),
        ("<think>hm, so", "hm, so", ""),
        ("<think>a</think>b<think>c</think>d", "a\n\nb\n\nc", "d"),
        ("<think>a</think>b<think>c", "a\n\nb\n\nc", ""),
    ],
)
def test_split_thinking(text, reasoning, content):
    assert split_thinking(text) == Reply(reasoning, content)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Final Answer: Sam did not hit 9 balls.", "9"),
        ("Final answer: The red kite and the string cost altogether $14.", "14"),
        ("Answer: Twice as many makes 12 pens.", "12"),
        ("The answer is Paris, as it has 2 million people.", "Paris"),
    ],
)
def test_the_start_of_a_clause_is_not_a_short_answer(reply, answer):
    assert extract_answer(reply) == answer
