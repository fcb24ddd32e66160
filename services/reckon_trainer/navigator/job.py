"""One training job: from questions or from an earlier job's log, to a policy file."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any

from reckon_methods.answers import Grader
from reckon_methods.datasets import Example
from reckon_methods.errors import InputError
from reckon_methods.navigation.patterns import commonest_patterns
from reckon_methods.navigation.policy_file import POLICY_FILE, PolicyFile
from reckon_methods.navigation.spaces import SPACES
from reckon_methods.navigation.strategies import uses_prm
from reckon_methods.run_directory import RunDirectory
from reckon_methods.storage import fingerprint, write_atomically
from reckon_methods.strategies import prompts_fingerprint
from reckon_trainer.navigator import auto, rlot
from reckon_trainer.navigator.collector import Collector
from reckon_trainer.navigator.comparison import compare
from reckon_trainer.navigator.config import Config
from reckon_trainer.navigator.curve import Curve
from reckon_trainer.navigator.learner import Learner
from reckon_trainer.navigator.log import Episode, Recording
from reckon_trainer.navigator.replay import by_question
from reckon_trainer.progress import Progress


@dataclass(frozen=True)
class Job:
    config: Config
    out: Path
    progress: Progress

    async def from_questions(self, name: str, examples: Sequence[Example], collector: Collector) -> dict[str, Any]:
        config, model = self.config, collector.model
        source = {
            "trains": config.strategy,
            "data": name,
            "data_fingerprint": fingerprint([(example.question, example.gold) for example in examples]),
            "model": model.name,
            "model_fingerprint": model.fingerprint,
            "attempt_tokens": config.attempt_tokens,
            "seed": config.seed,
            "prm": collector.options.prm,
        }
        collector.folder.claim(source, {"prompts": prompts_fingerprint()})
        examples = examples[: config.limit]
        if config.strategy == "auto":
            scored = await uses_prm(collector.options, collector.deployment)
            recordings = await collector.recordings(examples, auto.attempts_to_record(config), scored)
            return await self._auto(source, recordings, len(collector.ungraded_keys))
        if config.hard_only:
            examples = await rlot.hard_questions(examples, collector)
        episodes = await rlot.collect(examples, collector, config)
        return self._navigate(source, episodes, len(collector.ungraded_keys))

    async def from_log(self, log: RunDirectory) -> dict[str, Any]:
        """Calls no model."""
        if self.config.strategy == "auto":
            return await self._auto(log.settings, log.load_all("attempts", Recording))
        return self._navigate(log.settings, log.load_all("episodes", Episode)[: self.config.episodes])

    def _navigate(self, source: dict[str, Any], episodes: list[Episode], timeout_count: int = 0) -> dict[str, Any]:
        if not episodes:
            raise InputError("the log holds no episodes; train on the questions first")
        with self.progress("Learning", len(episodes)) as advance:
            learner, curve = rlot.learn(episodes, self.config, advance)
        metrics = {
            "questions": len({episode.question for episode in episodes}),
            "episodes": len(episodes),
            "truncated": sum(episode.truncated for episode in episodes),
            "forced": sum(episode.forced for episode in episodes),
            "grader_timeouts": timeout_count,
            "states_seen": len({tuple(move.state.values()) for each in episodes for move in each.moves if move.state}),
            "patterns": commonest_patterns(([move.block for move in each.moves], each.correct) for each in episodes),
        }
        return self._save(source, learner, {}, curve, metrics)

    async def _auto(
        self, source: dict[str, Any], recordings: list[Recording], timeout_count: int = 0
    ) -> dict[str, Any]:
        config = self.config
        questions = by_question(recordings, auto.attempts_to_record(config))
        if not questions:
            recorded = ", ".join(sorted({each.draw.block for each in recordings})) or "none"
            raise InputError(f"no question has attempts of every block; use --without. The log has: {recorded}")
        Random(config.seed).shuffle(questions)
        held = int(len(questions) * config.held_out)
        held_out, training = questions[:held], questions[held:]
        with Grader() as grader:
            weights = await auto.learn_verifier(training, config, grader)
            with self.progress("Learning", config.learning.episodes) as advance:
                learner, curve = await auto.learn(training, weights, config, grader, advance)
            compared = await compare(learner.policy, weights, training, held_out, grader) if held_out else {}
        metrics = {
            "questions": len(training),
            "episodes": config.learning.episodes,
            "truncated": sum(recording.draw.attempt.cut_off for recording in recordings),
            "forced": sum(recording.draw.attempt.forced for recording in recordings),
            "grader_timeouts": timeout_count,
        }
        return self._save(source, learner, weights, curve, metrics | {"held_out": held, "compared": compared})

    def _save(
        self,
        source: dict[str, Any],
        learner: Learner,
        verifier: dict[str, float],
        curve: Curve,
        metrics: dict[str, Any],
    ) -> dict[str, Any]:
        config = self.config
        policy = PolicyFile(
            strategy=config.strategy,
            model=source["model"],
            data={"name": source["data"], "fingerprint": source["data_fingerprint"], "questions": metrics["questions"]},
            settings=config.model_dump(exclude={"strategy", "limit"})
            | asdict(learner.learning)
            | {"prices": config.effort_prices, "attempt_tokens": source["attempt_tokens"], "prm": source["prm"]},
            features=SPACES[config.strategy].features,
            blocks=config.blocks,
            verifier=verifier,
            layers={name: (weights.tolist(), biases.tolist()) for name, (weights, biases) in learner.layers.items()},
        )
        write_atomically(self.out / POLICY_FILE, policy.model_dump_json())
        write_atomically(self.out / "curve.svg", curve.svg())
        result = {"state": "succeeded", "strategy": config.strategy, "metrics": metrics | {"curve": curve.points}}
        write_atomically(self.out / "training.json", json.dumps({"format_version": 1, **result}, indent=2))
        return result
