"""Trains `navigate` as the paper does: on hard questions, with PRM rewards for steps and a final one for the answer."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from random import Random
from statistics import fmean

from reckon_methods.datasets import Example
from reckon_methods.errors import InputError
from reckon_methods.navigation.draws import PROSE
from reckon_trainer.navigator.collector import Collector
from reckon_trainer.navigator.config import Config
from reckon_trainer.navigator.curve import Curve
from reckon_trainer.navigator.learner import Learner, Transition, transitions
from reckon_trainer.navigator.log import Episode


async def hard_questions(examples: Sequence[Example], collector: Collector) -> list[Example]:
    """Those that one plain attempt gets wrong."""
    recordings = await collector.recordings(examples, {PROSE: 1}, scored=False)
    failed = {each.question for each in recordings if not each.correct}
    if not failed:
        raise InputError(
            f"the model answers all {len(examples)} questions unaided; give harder ones, or set hard_only = false"
        )
    return [example for example in examples if example.question in failed]


async def collect(examples: Sequence[Example], collector: Collector, config: Config) -> list[Episode]:
    """Each episode explores around a policy that has learned from those finished before it."""
    learner = Learner.of(config)
    finished: list[Episode] = []

    def study(episode: Episode) -> None:
        finished.append(episode)
        learner.study(_transitions(episode, _usual_score(finished[-500:]), config))

    async def play(number: int) -> Episode:
        random = Random(f"{config.seed}/{number}")
        episode = await collector.episode(random.choice(examples), learner.explorer(number, random))
        study(episode)
        return episode

    work = {f"episodes/{number:06}": partial(play, number) for number in range(config.learning.episodes)}
    stored = [episode for key in work if (episode := collector.folder.load(key, Episode))]
    for episode in stored if len(stored) < len(work) else ():
        study(episode)
    return await collector.gather("Collecting episodes", work, Episode)


def learn(episodes: Sequence[Episode], config: Config, advance: Callable[[], None]) -> tuple[Learner, Curve]:
    """From the log alone and in its order, so the policy does not depend on which episodes were quicker."""
    config = config.model_copy(update={"episodes": len(episodes)})
    learner, curve, usual = Learner.of(config), Curve(), _usual_score(episodes)
    for episode in episodes:
        steps = _transitions(episode, usual, config)
        curve.add(episode.correct, episode.usage.output_tokens, learner.study(steps))
        advance()
    return learner, curve


def rewards(scores: Sequence[float | None], correct: bool, usual_score: float, discount: float) -> list[float]:
    """A step earns its change in the PRM's score, and the last move gives all of that back.

    That is potential-based shaping: the scores speed learning up, but no run of steps can earn anything by itself.
    """
    levels = [0.0]
    for score in scores:
        levels.append(levels[-1] if score is None else score - usual_score)
    return [*(discount * after - before for before, after in pairwise(levels)), correct - levels[-1]]


def _transitions(episode: Episode, usual_score: float, config: Config) -> list[Transition]:
    # A block that met the end of the context left no step.
    scores = episode.scores + [None] * (len(episode.moves) - 1 - len(episode.scores))
    discount = config.learning.discount
    return transitions(episode.moves, rewards(scores, episode.correct, usual_score, discount), discount)


def _usual_score(episodes: Sequence[Episode]) -> float:
    return fmean([score for episode in episodes for score in episode.scores if score is not None] or [0.0])
