"""THOR's loop at its cheapest: the model is asked for just a program, and a number that it prints is the answer."""

import re
from dataclasses import replace

from reckon_methods import prompts
from reckon_methods.answers.numerals import without_float_noise
from reckon_methods.answers.thinking import is_thinking
from reckon_methods.final_answer import reserve_answer_tokens
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.steps import Attempt
from reckon_methods.tools.loop import Trajectory, advance, conclude_or_force
from reckon_methods.transcript import text_of

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


async def program(problem: Problem, run: Run) -> Attempt:
    """Any other output goes back to the model, which says what it means."""
    messages = replace(problem, examples=(prompts.PROGRAM_EXAMPLE,)).prompt(prompts.PROGRAM)
    trajectory = Trajectory(messages, max_tokens=reserve_answer_tokens(run))
    while observation := await advance(run, trajectory):
        reply = run.opening + text_of(trajectory.transcript)
        if observation.passed and _NUMBER.fullmatch(observation.text) and not is_thinking(reply):
            return trajectory.attempt(reply, without_float_noise(observation.text))
    return await conclude_or_force(run, trajectory)
