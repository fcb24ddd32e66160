"""The path of `navigate`: one solution, grown a block at a time under RLoT's transition rules."""

from collections.abc import Sequence

from reckon_methods.answers import states_an_answer
from reckon_methods.generation import ContextFullError
from reckon_methods.navigation.blocks import STEP_BLOCKS, Working, finish, whole_attempt
from reckon_methods.navigation.loop import TERMINATE, State
from reckon_methods.navigation.ratings import UNRATED, rate
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.steps import Attempt

BLOCKS = (*STEP_BLOCKS, TERMINATE)
MOST_STEPS = 5
_TOKENS_TO_FINISH = 256


class Chain:
    def __init__(self, problem: Problem, run: Run) -> None:
        self._question = problem.question
        self._run = run
        self._kept_to_finish = int(min(_TOKENS_TO_FINISH, run.meter.left / 2))
        self._context_full = False
        self.working = Working.on(problem)
        self.attempt = Attempt("", None, cut_off=True)

    def allowed(self, blocks: Sequence[str]) -> tuple[str, ...]:
        steps = self.working.steps
        no_room = self._context_full or self._run.meter.left <= self._kept_to_finish
        if len(steps) == MOST_STEPS or no_room or self._answered:
            return (TERMINATE,)
        return tuple(block for block in blocks if steps or block != "refine")

    async def assess(self) -> State:
        try:
            with self._run.meter.setting_aside(self._kept_to_finish):
                return await rate(self._question, self.working.steps, self._run)
        except ContextFullError:
            return UNRATED

    async def take(self, block: str) -> None:
        steps = self.working.steps
        try:
            if block != TERMINATE:
                with self._run.meter.setting_aside(self._kept_to_finish):
                    self.working = await STEP_BLOCKS[block](self.working, self._run)
            elif self._answered:
                self.attempt = whole_attempt(steps[:-1], steps[-1], cut_off=False)
            else:
                self.attempt = await finish(self.working, self._run)
        except ContextFullError:
            if block == TERMINATE and not steps:
                raise  # the question itself does not fit
            self._context_full = True
            self.attempt = whole_attempt(steps, "", cut_off=True)

    @property
    def _answered(self) -> bool:
        """The paper asks the model this after every step. Reading the step costs no call."""
        return bool(self.working.steps) and not self.working.cut_off and states_an_answer(self.working.steps[-1])
