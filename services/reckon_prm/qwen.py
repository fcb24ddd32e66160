"""The input that Qwen2.5-Math-PRM was trained on, wherever it runs."""

from collections.abc import Iterator, Sequence

NAME = "Qwen/Qwen2.5-Math-PRM-7B"
TURN_START, TURN_END, STEP_TAG = "<|im_start|>", "<|im_end|>", "<extra_0>"
SYSTEM = "Please reason step by step, and put your final answer within \\boxed{}."


def layout(question: str, steps: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Pairs of plain text and the special token after it. No score depends on what follows the last tag."""
    yield "", TURN_START
    yield f"system\n{SYSTEM}", TURN_END
    yield "\n", TURN_START
    yield f"user\n{question}", TURN_END
    yield "\n", TURN_START
    yield f"assistant\n{steps[0]}", STEP_TAG
    for step in steps[1:]:
        yield step, STEP_TAG
