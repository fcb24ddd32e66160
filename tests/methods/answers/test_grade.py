"""Replies against gold answers, by kind of input. Each row is `reply | gold`."""

# ruff: noqa: RUF001 (the inputs use other scripts and full-width punctuation)

import pytest

from reckon_methods.answers import Gold, extract_answer, parse_gold
from reckon_methods.answers.numerals import without_float_noise


def parse_rows(table):
    rows = (row.strip().replace("⏎", "\n").rsplit(" | ", 1) for row in table.strip().splitlines())
    return [pytest.param(reply, gold, id=f"{reply[:60]} | {gold}") for reply, gold in rows]


UNITS_CORRECT = r"""
    \boxed{3 hours} | 3 h
    \boxed{3} | 3 minutes
    \boxed{3 hours} | 3
    So it takes 3 minutes. | 3 minutes
    It is 5 m long. | 5 m
    \boxed{5 \text{ meters}} | 5 m
    \boxed{18 dollars} | $18
    She makes $18 per day. | $18
    \boxed{\$18 \text{ per hour}} | 18 dollars
    So she has $18$ cents. | 18 cents
    The answer is $18$. | 18 cents
    \boxed{£7} | 7 pounds
    \boxed{7 \text{ lbs}} | 7 pounds
    \boxed{60 \text{ mph}} | 60 miles per hour
    \boxed{60 \text{ km/h}} | 60 kilometers per hour
    \boxed{12 \text{ square feet}} | 12 ft^2
    \boxed{12 \text{ square units}} | 12 cm^2
    \boxed{20^\circ\text{C}} | 20 degrees
    \boxed{20^\circ C} | 20 degrees Celsius
    \boxed{4 \text{ kilowatts}} | 4 kW
    \boxed{9.8 \text{ m/s}^2} | 9.8 m/s^2
    \boxed{2\sqrt{3} \text{ cm}} | \sqrt{12} cm
    There are 5 in the box. | 5 (cm)
    Es dauert 3 Stunden. | 3 hours
    \boxed{3小时} | 3
    He earns **$1.5 million** a year. | 1500000
    \boxed{14} | 14 (pencils)
    \boxed{14 \text{ pencils}} | 14 (pencils)
    She has 14 left. | 14 (colored pencils)
    \boxed{3.5} | 3.5 (dollars)
    \boxed{\frac{1}{2}} | 1/2 (of a pizza)
    \boxed{12} | 12 (m)
    \boxed{25\%} | 25 (%)
    \boxed{40} | 40 (cm2)
    \boxed{5, 6} | 5 (feet); 6 (feet)
    \boxed{28 pct} | 28\%
    \boxed{7} | 7 (T-shirts)
    \boxed{7} | 7 (3-point shots)
    \boxed{7} | 7 (halves)
    \boxed{7} | 7 ($)
"""
UNITS_WRONG = r"""
    \boxed{3 hours} | 3 minutes
    \boxed{5 \text{ cm}} | 5 km
    \boxed{5 \text{ cm}} | 5 m
    \boxed{5 am} | 5 pm
    \boxed{5:30 \text{ a.m.}} | 5:30 p.m.
    The train leaves at 5:30 am. | 5:30 pm
    18 cents | $18
    \boxed{18 \text{ cents}} | \$18
    \boxed{\$18} | 18 cents
    She pays $18. | 18 cents
    \boxed{€18} | $18
    Il paie 18 €. | $18
    \boxed{18\%} | $18
    So it takes 3 hours. | 3 minutes
    So it takes **3** hours. | 3 minutes
    So it takes $3$ hours. | 3 minutes
    The answer is 3 hours in total. | 3 minutes
    #### 3 weeks | 3 days
    It weighs 2 kg. | 2 grams
    \boxed{5 \text{ cm}^2} | 5 m^2
    \boxed{5 \text{ cm}^2} | 5 cm^3
    \boxed{5 \text{ square feet}} | 5 square inches
    \boxed{60 \text{ mph}} | 60 km/h
    \boxed{60 \text{ m/s}} | 60 meters
    \boxed{20^\circ\text{F}} | 20 °C
    \boxed{4 \text{ N}} | 4 joules
    \boxed{4 \text{ mW}} | 4 MW
    \boxed{8 \text{ GB}} | 8 MB
    \boxed{2\sqrt{3} \text{ cm}} | 2\sqrt{3} km
    Es dauert 3 Stunden. | 3 Minuten
    答案是3小时。 | 3分钟
    \boxed{15} | 14 (pencils)
    \boxed{14 \text{ hours}} | 14 (minutes)
    \boxed{2} | 2(x)
    \boxed{2} | 2 (x + sqrt(2))
    \boxed{2 (or three)} | 2
"""
CHOICES_CORRECT = r"""
    Option A gives 12, too small. I pick B. | B
    Option A gives 12, which is too small, so I pick B. | B
    A is too small and C is too large, so I'll go with B here. | B
    I would go with C | C
    I'd choose option c. | C
    My pick is (C). | C
    That leaves D. | D
    Option B gives 40, so it has to be C. | C
    Option B gives 40. It's C. | C
    Option B gives 40. C is the one. | C
    La respuesta es la C. | C
    d) x+1 | D
    \boxed{C = 12} | C
    \boxed{\{b, d\}} | BD
    C seems most likely. | C
    Option A fails. Therefore, C. | C
    B is the best answer, since option A is wrong. | B
    The result is 12, which corresponds to C. | C
    \boxed{12}⏎⏎Answer: C | C
    \boxed{12}, which is option C. | C
    So $x = \boxed{12}$. The correct choice is (C). | C
    The answer is C, since 3 * 4 = \boxed{12}. | C
    \boxed{C}⏎Answer: 12 | C
    \boxed{C}, \boxed{12} | C
    \boxed{C - iron oxide} | C
    \boxed{\text{C – iron oxide}} | C
    \boxed{C: iron oxide} | C
    \boxed{C. iron oxide} | C
    \boxed{C. iron} | C
    \boxed{C (iron oxide)} | C
    \boxed{iron oxide (C)} | C
    \boxed{C - 12} | C
    \boxed{\text{Option C}} | C
    \boxed{(C)\ -5} | C
    c. 12 | C
    c) iron oxide | C
    Answer: c. 12 | C
    the answer is (K) | K
    Answer: P | P
    \boxed{\textbf{(M)}\ 7} | M
    I pick L. | L
    \boxed{B, D} | BD
    \boxed{BD} | B, D
    \boxed{D \text{ and } B} | BD
    \boxed{A}, \boxed{C}, \boxed{D} | ACD
    The answer is B and D. | BD
    The correct options are (B) and (D). | BD
    Answer: A, C, D | ACD
    答案：C | C
    故选C。 | C
    故选：BD。 | BD
    所以正确答案是B，因为A太小。 | B
    答案为（D） | D
    正解はBです。 | B
    정답은 C입니다. | C
    Die Antwort ist B. | B
    La réponse correcte est D. | D
    Respuesta: A | A
    Ответ: B | B
    B. Paris | B. Paris
    \boxed{B} | B. Paris
    \boxed{E. coli} | E. coli
    It weighs 3 pounds, so the claim is false. | no
    It has 4 legs, so the statement is not true. | no
    There are 12 of them, so yes. | yes
    \boxed{3}, so the claim is false. | no
    Nein, es hat 4 Beine. | no
    Oui. | yes
"""
CHOICES_WRONG = r"""
    \boxed{E. coli} | E. faecalis
    The answer is E. coli. | E. faecalis
    \boxed{E} | E. faecalis
    \boxed{C. elegans} | C. difficile
    \boxed{A. Lincoln} | A. Einstein
    A. Lincoln | A. Einstein
    \boxed{J. K. Rowling} | J. R. R. Tolkien
    Option D gives 12. So the answer is (None of the above). | D
    Option D is close.⏎the answer is (None of the above) | D
    Option D is close. None of the options is correct. | D
    Option D is close, but the answer is not listed. | D
    Option D is close. \boxed{\text{None of these}} | D
    Option D says 4. The answer is (Not enough information). | D
    I would not go with C. | C
    We can rule out option D. | D
    Option A gives 12, too small. I pick B. | A
    \boxed{B}⏎Wait. The final answer is C. | B
    The answer is B or D. | B
    I pick B or D. | B
    The answer is B and D. | B
    \boxed{B, D} | B
    \boxed{B} | BD
    \boxed{B, C, D} | BD
    \boxed{A, B, C} | CAB
    \boxed{C - D} | C
    故选C。 | D
    It weighs 3 pounds, so the claim is false. | yes
"""
REVISIONS_CORRECT = r"""
    First \boxed{5}. That misses a case. The final answer is 8 | 8
    \boxed{5}⏎⏎Correction.⏎**Final Answer:** 8 | 8
    \boxed{5}⏎#### 8 | 8
    \boxed{5}, but that is wrong, so the final answer is 8. | 8
    \boxed{5}. Is that right? No. The final answer is 8. | 8
    \boxed{5}⏎Final answer: She has 8 apples. | 8
    \boxed{8}⏎What is 2 + 3? The answer is 5. | 8
    \boxed{4} | |F_1F_2| = 4
    \boxed{x+1}. No: the answer is $x+2$. | x+2
    \boxed{Paris}. On reflection, the final answer is Lyon. | Lyon
    \boxed{8}. If he had 2 more, the answer would be 10. | 8
    \boxed{8}. This answer is consistent with 3 checks. | 8
    \boxed{8}⏎⏎Question: What is 2 + 3?⏎Answer: 5 | 8
    \boxed{\frac{1}{3}}. The answer is 0.33. | 1/3
    \boxed{\sqrt{2}}, so the answer is about 1.41. | \sqrt{2}
    \boxed{12}⏎Answer: C | 12
    \boxed{8} or \boxed{8.0} | 8
    \boxed{\frac{16}{2}}, \boxed{8} | 8
    \boxed{x = 8}, \boxed{8} | 8
    \boxed{2^3} or \boxed{8} | 8
    \boxed{0.5} or \boxed{\frac{1}{2}} | 1/2
    \boxed{\frac{1}{3}} or \boxed{0.33} | 1/3
    \boxed{2\sqrt{2}} \approx \boxed{2.83} | \sqrt{8}
    \boxed{2} or \boxed{3} | 3, 2
    \boxed{4} | |PQ|=4
    \boxed{|PQ| = 4} | 4
    \boxed{4} | \overline{AB} = 4
    \boxed{4} | |\vec{a}| = 4
    \boxed{4} | f'(1) = 4
    \boxed{4} | S_{\triangle ABC} = 4
    \boxed{40} | m\angle B = 40^\circ
    \boxed{0.4} | P(A|B) = 0.4
    \boxed{4} | \frac{dy}{dx} = 4
"""
REVISIONS_WRONG = r"""
    First \boxed{5}. That misses a case. The final answer is 8 | 5
    \boxed{3 \text{ hours}}. The answer is 3. | 3 minutes
    \boxed{8} or \boxed{9} | 8
    \boxed{2^3} or \boxed{3^2} | 8
    \boxed{5} | |PQ|=4
    \boxed{4} | |x-1|=4
"""
EXPRESSIONS_CORRECT = r"""
    t != 6 | t \neq 6
    So we need t <= 6. | t \le 6
    Therefore $x \geq 5$ is the solution. | x >= 5
    Thus $x <= 2$ is our answer. | x \leq 2
    We find that $x \lt 3$. | x < 3
    So x = 6 > 0. | 6
    Since 7 > 5, she keeps 7 apples. | 7
    The matrix is [[6, 1], [2, 3]]. | \begin{pmatrix}6&1\\2&3\end{pmatrix}
    We get⏎\begin{pmatrix}⏎6 & 1 \\⏎2 & 3⏎\end{pmatrix} | \begin{bmatrix}6&1\\2&3\end{bmatrix}
    The determinant is \begin{vmatrix}2&0\\0&3\end{vmatrix} = 6. | 6
    3 * 4! * 4! | 1728
    The answer is 3 * 4! * 4! | 1728
    The answer is 3 * 4! * 4!. | 1728
    The count comes to 5! / 3! | 20
    The answer is 2 \times 3! \times 3! | 72
    So there are 4! + 3! ways. | 30
    \boxed{3! = 6} | 6
    It comes to (58)! | 58
    It is (58)! | 58
    The answer is (58)! | 58
    It comes to 58! | 58
    She has 12! Great job. | 12
    So it is <b>6</b>. | 6
    $x = 5+5+1 = 7 = 11$ | x = 11
    Answer \[ ⏎ 9 ⏎ \] | 9
    $28$ percent | 28\%
"""
EXPRESSIONS_WRONG = r"""
    t != 6 | 6
    t <= 6 | 6
    t >= 6 | 6
    t < 6 | 6
    t ≠ 6 | 6
    \boxed{t != 6} | 6
    \boxed{t <= 6} | 6
    The answer is t != 6. | 6
    So we need t <= 6. | 6
    So we need t ≤ 6 for it to hold. | 6
    We find that $t \neq 6$. | 6
    Hence 6 < t. | 6
    So t is not 6. | 6
    So t is greater than 6. | 6
    So it is 6x + 1 in total. | 6
    So t is not equal to 6. | 6
    \begin{pmatrix} 6 & 8 \\ 10 & 12 \end{pmatrix} | 6
    The sum is \begin{pmatrix} 6 & 8 \\ 10 & 12 \end{pmatrix} in this basis. | 6
    We get⏎\begin{bmatrix}⏎6 & 1 \\⏎2 & 6⏎\end{bmatrix} | 6
    We get A = [[6, 1], [2, 3]] | 6
    We get [6 1; 2 3] here. | 6
    The point lies at (6, 1) on the grid. | 6
    The answer is 3 * 4! * 4! | 3
    The answer is 3 * 4! * 4! | 12
"""
LOCALES_CORRECT = r"""
    Die Antwort ist 3,5. | 3.5
    Die Antwort lautet: -0,25 | -0.25
    Nach 2 Tagen sind es 3,5 Liter. | 3.5
    Das Ergebnis ist 1.234,56 €. | 1234.56
    Die Antwort ist 1.200. | 1200
    Es sind 1.200.000 Einwohner. | 1200000
    Die Antwort ist 3,142. | 3.142
    Es sind 2,5 Millionen. | 2500000
    \boxed{2{,}75} | 2.75
    \boxed{1{.}200{,}5} | 1200.5
    \boxed{0{,}125} | 0.125
    \boxed{1\,200{,}5} | 1200.5
    \boxed{12{,}5\%} | 0.125
    \boxed{3.5} | 3,5
    Il paie 1 200 €. | 1200
    Il paie 1 200 €. | 1200
    Il paie 12 345,50 € en tout. | 12345.5
    Soucis : 2,74 $ a.. | 2.74
    La respuesta es 7,25. | 7.25
    A resposta é 0,5. | 1/2
    Ответ: 3,5 | 3.5
    It costs CHF 1'200. | 1200
    He earns ₹12,00,000 a year. | 1200000
    The total is $14 {, }916$. | 14916
    It is worth $16,\!386.20$ now. | 16386.2
    答案是42。 | 42
    小明有3个苹果，所以一共有12个。 | 12
    所以共有3万人。 | 30000
    答えは１２です。 | 12
    الإجابة: ٣٫٥ | 3.5
    \boxed{3,5} | 5, 3
"""
LOCALES_WRONG = r"""
    Die Antwort ist 3,5. | 3
    Die Antwort ist 3,5. | 5
    Die Antwort ist 3,5. | 35
    Die Antwort ist 1.200. | 1.2
    Il paie 1 200 €. | 1
    Il paie 1 200 €. | 200
    Es sind 1.200.000 Einwohner. | 1.2
    It costs CHF 1'200. | 1
    He earns ₹12,00,000 a year. | 12
    The version is 3.5.2 now. | 3.5
    \boxed{2{,}75} | 275
    \boxed{3, 5} | 3.5
    \boxed{1.200} | 1200
    所以共有3万人。 | 3
"""
TEXT_CORRECT = r"""
    Le chat dort sur le canapé depuis 3 heures. | Le chat dort sur le canapé depuis 3 heures.
    Voici la traduction : Il pleut, donc je reste chez moi. | Il pleut, donc je reste chez moi.
    Réponse : « il pleut, donc je reste chez moi » | Il pleut, donc je reste chez moi.
    \boxed{\text{Il pleut, donc je reste chez moi.}} | Il pleut, donc je reste chez moi.
    <think>Hm.</think>It is not what we thought it was. | It is not what we thought it was.
    No, he does not have 2 of them. | No, he does not have 2 of them.
    猫在沙发上睡了3个小时。 | 猫在沙发上睡了3个小时。
    {"name": "Ada", "age": 36} | {"name": "Ada", "age": 36}
    {"age":36.0,"name":"Ada"} | {"name": "Ada", "age": 36}
    Here:⏎```json⏎{⏎  "tags": [1, 2],⏎  "a": {"b": "}"}⏎}⏎``` | {"a": {"b": "}"}, "tags": [1, 2]}
    \boxed{\{"answer": 42\}} | {"answer": 42}
    [{"id": 1}, {"id": 2}] | [{"id": 1}, {"id": 2}]
    The capital is Paris. | Paris
    ["a cat", "a dog"] | ["a cat", "a dog"]
"""
TEXT_WRONG = r"""
    Le chien dort sur le canapé depuis 3 heures. | Le chat dort sur le canapé depuis 3 heures.
    {"name": "Ada", "age": 37} | {"name": "Ada", "age": 36}
    {"name": "Ada"} | {"name": "Ada", "age": 36}
    {"price": "€5"} | {"price": "$5"}
    2024-03-15 | 2024-15-03
    The capital is not Paris. | Paris
    {"ok": 1} | {"ok": true}
    {"tags": [2, 1]} | {"tags": [1, 2]}
    Paris⏎The answer is London. | Paris
"""


@pytest.mark.parametrize(
    ("reply", "gold"),
    [
        row
        for table in (
            UNITS_CORRECT,
            CHOICES_CORRECT,
            REVISIONS_CORRECT,
            EXPRESSIONS_CORRECT,
            LOCALES_CORRECT,
            TEXT_CORRECT,
        )
        for row in parse_rows(table)
    ],
)
def test_correct_replies(grader, reply, gold):
    verdict = grader.grade(reply, gold)
    assert verdict.correct is True, verdict


@pytest.mark.parametrize(
    ("reply", "gold"),
    [
        row
        for table in (UNITS_WRONG, CHOICES_WRONG, REVISIONS_WRONG, EXPRESSIONS_WRONG, LOCALES_WRONG, TEXT_WRONG)
        for row in parse_rows(table)
    ],
)
def test_wrong_replies(grader, reply, gold):
    verdict = grader.grade(reply, gold)
    assert verdict.correct is False, verdict


@pytest.mark.parametrize(
    ("reply", "answer"),
    parse_rows(r"""
        \boxed{E. coli} | E. coli
        The answer is S. aureus. | S. aureus
        \boxed{12}⏎⏎Answer: C | C
        Option A gives 12, too small. I pick B. | B
        It weighs 3 pounds, so the claim is false. | no
        \boxed{C - iron oxide} | C
        I would go with C | C
        c. 12 | C
        the answer is (K) | K
        故选C。 | C
        \boxed{5}. The final answer is 8 | 8
        \boxed{8} or \boxed{8.0} | 8
        Il paie 1 200 €. | 1 200
        Die Antwort ist 3,5. | 3,5
        It comes to (58)! | 58
        Shop A is the best, so she saves $5. | 5
        We choose N large, which gives 12. | 12
        It is 7. That satisfies equation (1). | 7
    """),
)
def test_extraction_without_a_gold(reply, answer):
    assert extract_answer(reply) == answer


@pytest.mark.parametrize(
    ("items", "correct", "wrong"),
    [
        (["New York City", "NYC", "New York"], ["NYC", "new york city"], ["York", "Boston"]),
        (["U.S.", "United States"], ["US", "the United States"], ["UK"]),
        (["4", "four", "a quartet"], ["4", "quartet"], ["5"]),
        (["1/2", "0.5"], [r"\frac12", "0.50"], ["2"]),
        (["1/3", "0.33", "0.333"], ["1/3", "0.33"], ["0.3"]),
        (["2 hours", "120 minutes"], ["2 h", "120 min"], ["2 minutes"]),
        ([r"\frac{\sqrt2}{2}", r"\frac{1}{\sqrt{2}}"], ["2^{-1/2}"], [r"\sqrt2"]),
        (["$5", "5 bucks"], ["5"], ["6"]),
        ([2, 3], ["3, 2"], ["2", "3"]),
        (["x+1", "x-1"], ["x-1, x+1"], ["x+1"]),
        ([r"\pi", r"\alpha"], [r"\alpha, \pi"], [r"\pi"]),
        (["B", "D"], ["BD", "D, B"], ["B"]),
    ],
)
def test_list_gold_holds_spellings_or_parts(grader, items, correct, wrong):
    for answer in correct + wrong:
        assert grader.grade(rf"\boxed{{{answer}}}", items).correct is (answer in correct), answer


def test_any_alternative_is_correct(grader):
    gold = Gold("1990", alternatives=("1991", "the early nineties"))
    replies = ["It was in 1991.", "The answer is the early nineties.", "It was in 1992."]
    assert [grader.grade(reply, gold).correct for reply in replies] == [True, True, False]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [(r"\boxed{12}", "B"), ("The answer is iron oxide.", "C"), ("the answer is (None of the above)", "D")],
)
def test_option_text_stands_for_its_letter(grader, reply, letter):
    options = ("7", "12", "Iron oxide", "None of the above")
    assert [gold for gold in "ABCD" if grader.grade(reply, Gold(gold, choices=options)).correct] == [letter]


@pytest.mark.parametrize(
    ("ending", "answer"),
    [("", "18"), ("So she has 36.", "36"), (r"The answer is \boxed{7}.", "7"), ("That confirms it.", "5")],
)
def test_answer_follows_the_last_program_output(ending, answer):
    reply = f"I guess \\boxed{{5}}.\n```python\nprint(x)\n```\n```output\n17.999999999999996\n```\n{ending}"
    assert extract_answer(reply) == answer


@pytest.mark.parametrize(
    "printed", ["123456789012.75", "98765432109.875", "1234567890123.125", "0.1234567890123456", "2.50", "1000000.0001"]
)
def test_printed_digits_are_kept(printed):
    assert without_float_noise(printed) == printed


@pytest.mark.parametrize(
    ("gold", "expected"),
    [
        ("Le chat dort sur le canapé depuis trois heures.", True),
        (r"\frac{1}{", True),
        ("New York City", False),
        (r"\left\{x \mid x \in \mathbb{R}\right.", False),
        ('{"a": "one two three four five six seven"}', False),
        ("B. The powerhouse of the cell is the mitochondrion", False),
    ],
)
def test_gold_that_matches_only_its_own_wording_is_flagged(gold, expected):
    assert parse_gold(gold).needs_same_wording is expected


def test_oversized_gold_is_rejected():
    with pytest.raises(ValueError, match="limit is 20,000"):
        parse_gold("word " * 5_000)
