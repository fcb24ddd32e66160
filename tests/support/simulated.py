"""A model that is right with a given chance, behind the methods' own protocols. Thousands of questions take seconds."""

import re
from dataclasses import dataclass
from random import Random

from reckon_methods.execution import Execution
from reckon_methods.generation import Chunk, ModelInfo, Usage
from reckon_methods.meter import Meter
from reckon_methods.navigation.deployment import TrainedPolicy
from reckon_methods.options import Options
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.scoring import Scores
from reckon_methods.strategies import STRATEGIES

RIGHT = 100
TOKENS = 200


@dataclass
class Simulated:
    """Every attempt costs the same, and its confidence is noise, so only agreement can help.

    With `spread`, questions differ in difficulty. A wrong answer is one of `wrong_answers`, so some agree.
    """

    entry: object
    chance: float
    spread: bool = False
    wrong_answers: int = 6
    sandbox: bool = True
    logprobs: bool = True
    prm: bool = False

    async def measure(self, strategy, grader, questions, **options):
        """The share right, and the mean of output tokens."""
        right = tokens = 0
        for number in range(questions):
            run = Run(
                self,
                self,
                self,
                self,
                grader,
                ModelInfo("", "", token_ids=True),
                Options(seed=number, **options),
                Meter(),
                lambda step: None,
            )
            attempt = await STRATEGIES[strategy](Problem(f"What is case #{number}?"), run)
            right += attempt.answer == str(RIGHT)
            tokens += run.meter.usage.output_tokens
        return right / questions, tokens / questions

    async def generate(self, request):
        prompt = request.messages[-1].content
        case = re.search(r"#\d+", prompt)[0]
        chance = Random(case).betavariate(2 * self.chance, 2 - 2 * self.chance) if self.spread else self.chance
        random = Random(f"{request.messages}/{request.seed if request.temperature else ''}")
        answer = RIGHT if random.random() < chance else RIGHT + random.randint(1, self.wrong_answers)
        text = f"```python\nprint({answer})\n```\n" if "Python" in prompt else f"\\boxed{{{answer}}}"
        logprobs = (-0.3 * random.random(),) if self.logprobs else ()
        yield Chunk(text, Usage(100, TOKENS, 1), (1, 2), logprobs, stop_reason="end")

    async def execute(self, code, timeout=None):
        return Execution("ok", re.search(r"\d+", code)[0])

    async def score(self, question, steps, scored_steps=0):
        return Scores((0.9 if str(RIGHT) in "".join(steps) else 0.2,), Usage())

    async def policy(self, name):
        file = self.entry.file
        return TrainedPolicy(name, file.strategy, "", tuple(file.features), file.verifier, self.entry.policy)

    async def runs_code(self):
        return self.sandbox

    async def has_prm(self):
        return self.prm
