"""THOR's loop: think, act, observe, and when a block fails, back up and write it again."""

from dataclasses import dataclass, field, replace

from reckon_methods import prompts
from reckon_methods.answers import extract_answer, split_thinking
from reckon_methods.answers.thinking import is_thinking
from reckon_methods.final_answer import force_answer, needs_forced_answer, request_final_answer, reserve_answer_tokens
from reckon_methods.generation import Message, Segment
from reckon_methods.problem import Problem
from reckon_methods.run import Run
from reckon_methods.steps import Attempt, Step
from reckon_methods.tools.action import Action, act
from reckon_methods.tools.observation import Observation, observe
from reckon_methods.transcript import Transcript, before, text_of, without_last

# L_suf in the paper: how many tokens of a failed thought are written again.
_BACKTRACK = 100
_BACKTRACK_WHEN_THINKING = 500
_CONCLUSION_TOKENS = 128


@dataclass(frozen=True)
class Round:
    action: Action
    observation: Observation | None

    @property
    def failed(self) -> bool:
        return not self.observation.passed if self.observation else self.action.outcome == "invented_output"


@dataclass
class Trajectory:
    """The rounds that were kept."""

    messages: tuple[Message, ...]
    rounds: list[Round] = field(default_factory=list)
    max_tokens: int | None = None
    """The attempt's limit without the tokens reserved for a forced answer. None if there is no reserve, as in RL."""

    @property
    def transcript(self) -> Transcript:
        segments: list[Segment] = []
        for each in self.rounds:
            segments += each.action.transcript
            if each.observation:
                segments.append(Segment(each.observation.fenced()))
        return tuple(segments)

    @property
    def observations(self) -> list[Observation]:
        return [each.observation for each in self.rounds if each.observation]

    @property
    def tokens(self) -> int:
        """What the model wrote in these rounds. A chat-only server gives counts, and the others give ids."""
        return sum(
            max(each.action.usage.output_tokens, sum(len(part.token_ids) for part in each.action.transcript))
            for each in self.rounds
        )

    def attempt(self, reply: str, answer: str | None, *, cut_off: bool = False) -> Attempt:
        passed = sum(observation.passed for observation in self.observations)
        return Attempt(split_thinking(reply).content.strip(), answer, cut_off, passed, len(self.observations) - passed)


async def tools(problem: Problem, run: Run) -> Attempt:
    trajectory = Trajectory(problem.prompt(prompts.TOOLS), max_tokens=reserve_answer_tokens(run))
    while await advance(run, trajectory):
        pass
    return await conclude_or_force(run, trajectory)


async def advance(run: Run, trajectory: Trajectory) -> Observation | None:
    """Add one round, corrected if its block fails. There is no observation when the model wrote no block."""
    this = await _play(run, trajectory, start=(), retry=False)
    for _ in range(run.options.corrections):
        if not this.failed or not run.meter.left:
            break
        _report(run, this, discarded=True)
        this = await replay(run, trajectory, this.action)
    _report(run, this, discarded=False)
    trajectory.rounds.append(this)
    return this.observation


async def replay(run: Run, trajectory: Trajectory, failed: Action) -> Round:
    """Write a failed round again, from a little before its block. Step-level training samples this too."""
    return await _play(run, trajectory, _backtrack(run, trajectory, failed), retry=True)


async def _play(run: Run, trajectory: Trajectory, start: Transcript, *, retry: bool) -> Round:
    tokens = (trajectory.max_tokens or run.attempt_tokens) - trajectory.tokens
    use_reserve = trajectory.max_tokens is not None
    action = await act(
        run, trajectory.messages, trajectory.transcript, start, tokens, retry=retry, use_reserve=use_reserve
    )
    if action.code is None:
        return Round(action, None)
    if len(trajectory.rounds) == run.options.code_rounds:
        thought = before(action.transcript, len(action.thought))
        return Round(replace(action, transcript=thought, code=None, outcome="out_of_rounds"), None)
    return Round(action, observe(await run.executor.execute(action.code)))


def _backtrack(run: Run, trajectory: Trajectory, failed: Action) -> Transcript:
    """The model sees neither its failed code nor the error. The cut never reaches into an earlier round."""
    thinks = run.model.thinks or bool(split_thinking(text_of(trajectory.transcript) + failed.thought).reasoning)
    thought = before(failed.transcript, len(failed.thought))
    return without_last(thought, _BACKTRACK_WHEN_THINKING if thinks else _BACKTRACK)


async def conclude_or_force(run: Run, trajectory: Trajectory) -> Attempt:
    """Conclude, or force an answer if a limit ended the thinking. RL uses `conclude`, so it never rewards one."""
    transcript = trajectory.transcript
    is_truncated = trajectory.rounds[-1].action.outcome == "cut_off" and trajectory.tokens > 0
    if not is_truncated or not needs_forced_answer(run, transcript):
        return await conclude(run, trajectory)
    forced = await force_answer(run, trajectory.messages, transcript)
    return replace(trajectory.attempt(forced.text, forced.answer, cut_off=forced.cut_off), forced=forced.forced)


async def conclude(run: Run, trajectory: Trajectory) -> Attempt:
    """The answer comes from what the model wrote after its last output. If that has none, the model is asked."""
    last = trajectory.rounds[-1].action
    transcript = trajectory.transcript
    cut_off = last.outcome == "cut_off"
    thinking = is_thinking(run.opening + text_of(transcript))
    answer = None if cut_off or thinking or last.outcome else extract_answer(last.thought)
    if answer is None and not cut_off and (trajectory.observations or last.outcome):
        max_tokens = _CONCLUSION_TOKENS if run.model.token_ids else run.attempt_tokens - trajectory.tokens
        step, answer = await request_final_answer(run, trajectory.messages, transcript, prompts.CONCLUDE, max_tokens)
        run.report(step)
        cut_off = step.outcome == "cut_off"
        transcript += (Segment(step.text),)
    return trajectory.attempt(run.opening + text_of(transcript), answer, cut_off=cut_off)


def _report(run: Run, this: Round, *, discarded: bool) -> None:
    action, observation = this.action, this.observation
    # The cost of a call goes on the last thing that it wrote.
    wrote = (
        [Step("thought", action.thought, outcome=action.outcome)]
        if action.thought.strip() or action.code is None
        else []
    )
    wrote += [Step("code", action.code)] if action.code is not None else []
    wrote[-1] = replace(wrote[-1], usage=action.usage, seconds=action.seconds)
    if observation:
        wrote.append(Step("output", observation.text, outcome=observation.outcome, seconds=observation.seconds))
    for step in wrote:
        run.report(replace(step, discarded=discarded))
