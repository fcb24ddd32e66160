"""The words that the strategies put to the model."""

from dataclasses import dataclass

from reckon_methods.generation import ModelInfo, Segment
from reckon_methods.problem import WorkedExample

DIRECT = "{question}\n\nGive only the final answer, in \\boxed{{}}, with no working."

PROSE = "{question}\n\nReason briefly, one short line for each step, then put the final answer in \\boxed{{}}."

# No box is asked for: small models would write it into their code.
TOOLS = (
    "Solve the problem below, and use Python for the calculations. Put code in a ```python block and stop there: "
    "it is run for you, and what it prints comes back in an output block. Each block starts afresh, and must print "
    "its result. After the output, state the final answer.\n\n{question}"
)

PROGRAM = "{question}\n\nWrite a short Python program that prints the answer."

# These two show a model how short its reply can be.
_FERRY = "A ferry takes 45 cars on each of 6 crossings. A third pay $4 and the rest pay $7. How much does it collect?"
BRIEF_EXAMPLE = WorkedExample(
    _FERRY,
    "The ferry takes 45 * 6 = 270 cars.\nA third is 270 / 3 = 90 cars, so 270 - 90 = 180 are left.\n"
    "It collects 90 * 4 + 180 * 7 = 360 + 1260 = $1620.\n\\boxed{1620}",
)
PROGRAM_EXAMPLE = WorkedExample(
    _FERRY,
    "```python\ncars = 45 * 6\ncheap_cars = cars / 3\nother_cars = cars - cheap_cars\n"
    "collected = cheap_cars * 4 + other_cars * 7\nprint(collected)\n```",
)


@dataclass(frozen=True)
class Cue:
    """Steers what comes next: by beginning it for the model, or by asking where the engine cannot."""

    lead: str
    request: str

    def segment(self, model: ModelInfo) -> Segment:
        return Segment(self.lead if model.token_ids else self.request)


ANSWER_AT_ONCE = Cue("The answer is \\boxed{", "")
CONCLUDE = Cue("\nThe final answer is \\boxed{", "\nWrite no more code. Give your final answer in \\boxed{}.\n")

EXAMPLES = (
    WorkedExample(
        "A ferry makes 6 crossings a day with 45 cars on each. A third of the cars pay a $4 toll and the rest pay "
        "$7. How much does the ferry collect in a day?",
        "The ferry carries 6 * 45 = 270 cars.\n\nA third of them, 270 / 3 = 90, pay 90 * 4 = $360.\n\n"
        "The other 270 - 90 = 180 pay 180 * 7 = $1260.\n\nTogether that is 360 + 1260 = $1620.\n\n"
        "The answer is \\boxed{1620}.",
    ),
    WorkedExample(
        "A tank holds 240 litres and is 25% full. A hose adds 12 litres a minute. How many minutes does it take to "
        "fill the tank?",
        "The tank has 240 * 0.25 = 60 litres in it.\n\nIt needs 240 - 60 = 180 more.\n\n"
        "That takes 180 / 12 = 15 minutes.\n\nThe answer is \\boxed{15}.",
    ),
    WorkedExample(
        "An oak is 4 metres taller than twice the height of a birch. Together they measure 31 metres. How tall is "
        "the oak?",
        "Let the birch be b metres tall, so the oak is 2b + 4.\n\nThen b + 2b + 4 = 31, so 3b = 27 and b = 9.\n\n"
        "The oak is 2 * 9 + 4 = 22 metres tall.\n\nThe answer is \\boxed{22}.",
    ),
    WorkedExample(
        "A printer does 18 pages a minute. It runs for 20 minutes, jams, and then runs at half speed for 10 minutes. "
        "How many pages does it print?",
        "Before the jam it prints 18 * 20 = 360 pages.\n\nHalf speed is 18 / 2 = 9 pages a minute, which gives "
        "9 * 10 = 90 pages.\n\nIn all it prints 360 + 90 = 450 pages.\n\nThe answer is \\boxed{450}.",
    ),
)
