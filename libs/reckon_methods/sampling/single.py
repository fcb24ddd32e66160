"""One call, one attempt."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace

from reckon_methods import prompts
from reckon_methods.answers import extract_answer, split_thinking
from reckon_methods.answers.thinking import is_thinking
from reckon_methods.final_answer import force_answer, needs_forced_answer, reserve_answer_tokens, spend_reserve
from reckon_methods.problem import Problem
from reckon_methods.run import Completion, Run
from reckon_methods.steps import Attempt

Strategy = Callable[[Problem, Run], Awaitable[Attempt]]

_DIRECT_TOKENS = 128


async def cot(problem: Problem, run: Run) -> Attempt:
    """Reason in prose."""
    messages, max_tokens = problem.prompt(prompts.PROSE), reserve_answer_tokens(run)
    # An engine would apply the caller's stop strings to the thinking too.
    stop = () if run.model.may_think else run.options.stop
    completion = await run.complete(messages, max_tokens=max_tokens, stop=stop)
    if stop and not completion.cut_off and is_thinking(completion.text):  # the model thinks on some requests only
        run.report(replace(completion.thought(), discarded=True))
        completion = await run.complete(messages, max_tokens=max_tokens)
    if completion.cut_off and completion.usage.output_tokens and needs_forced_answer(run, completion.transcript):
        run.report(completion.thought(run.opening))
        return stopped(await force_answer(run, messages, completion.transcript), run.options.stop)
    return _attempt(run.opening, await spend_reserve(run, messages, (), completion), run)


async def direct(problem: Problem, run: Run) -> Attempt:
    """Answer with no working."""
    cue = prompts.ANSWER_AT_ONCE.segment(run.model)
    completion = await run.complete(
        problem.prompt(prompts.DIRECT),
        (cue,),
        max_tokens=min(_DIRECT_TOKENS, run.attempt_tokens) if cue.text else run.attempt_tokens,
        stop=("\n",) if cue.text else (),
        skip_thinking=True,
    )
    return _attempt(cue.text, completion, run)


def attempt_from(text: str, *, cut_off: bool) -> Attempt:
    """An answer in a reply that was cut off may be one that the model was about to take back."""
    return Attempt(split_thinking(text).content.strip(), None if cut_off else extract_answer(text), cut_off)


def stopped(attempt: Attempt, stops: Iterable[str]) -> Attempt:
    """The attempt as if it had ended at the first of the caller's stop strings."""
    places = [place for stop in stops if (place := attempt.text.find(stop)) >= 0]
    if not places:
        return attempt
    return replace(attempt_from(attempt.text[: min(places)], cut_off=False), forced=attempt.forced)


def _attempt(lead: str, completion: Completion, run: Run) -> Attempt:
    thought = completion.thought(lead)
    run.report(thought)
    return stopped(attempt_from(thought.text, cut_off=completion.cut_off), run.options.stop)
