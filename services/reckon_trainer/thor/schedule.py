"""The learning-rate schedule: linear warm-up, and optionally linear decay."""

from reckon_trainer.thor.config import LearningConfig


def compute_learning_rate(config: LearningConfig, step: int, total_steps: int, previous_rate: float | None) -> float:
    """Return the learning rate of the zero-based `step`, given that of the step before it, if known.

    Decay runs from `previous_rate` to zero at `total_steps`, so the rate is continuous when a resumed job changes
    `total_steps`. If that never changes, the decay factor is 1 - step / total_steps.
    """
    rate = _compute_warmup_rate(config, step)
    if not config.decay:
        return rate
    if previous_rate is None:
        return rate * (1 - step / total_steps)
    remaining_steps = total_steps - step
    previous_factor = previous_rate / _compute_warmup_rate(config, step - 1)
    return rate * previous_factor * remaining_steps / (remaining_steps + 1)


def _compute_warmup_rate(config: LearningConfig, step: int) -> float:
    return config.peak_rate * min((step + 1) / (config.warmup_steps + 1), 1)
