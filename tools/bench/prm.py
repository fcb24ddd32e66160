"""Times the PRM service against one transformers forward pass for each candidate solution.

Run as `python -m bench.prm`. The model is SmolLM2-135M-Instruct under a random PRM head. Each round has a
new question, so neither side meets a text twice. Only the service's time includes tokenising and gRPC.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import nn
from transformers import AutoModel, AutoTokenizer

from bench.common import served, spread, verdict
from reckon import AsyncClient
from reckon_prm import qwen
from reckon_prm.embedded.formats import Reading, Vocabulary, qwen_format, skywork_format
from reckon_prm.embedded.trie import Trie
from reckon_runtime.devices import choose_dtype

_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_FORMATS = {"qwen": qwen_format, "skywork": skywork_format}
_OPENERS = ("First,", "Next,", "Then", "Now", "After that,", "From the problem,", "So", "We see that")
_CLAIMS = (
    "{name} has {a} {things} and gets {b} more, which makes {a} + {b} = {c}.",
    "adding the {b} new {things} to the {a} gives {a} + {b} = {c} {things}.",
    "the number of {things} goes up by {b}, so there are {a} + {b} = {c}.",
    "we count {a} + {b} = {c} {things} for {name} at the end of that day.",
)


def make_case(rng: random.Random, candidates: int) -> tuple[str, list[list[str]]]:
    """About GSM8K's lengths. The candidates go their own ways from their first few words."""
    name = rng.choice(("Amara", "Tom", "Wei", "Lucia"))
    things = rng.choice(("apples", "stamps", "marbles", "tickets"))
    start, gain, loss = rng.randint(20, 90), rng.randint(5, 40), rng.randint(2, 15)
    question = (
        f"{name} starts the week with {start} {things}. On Monday {name} buys {gain} more, and on Tuesday "
        f"twice as many as on Monday. On Wednesday a friend brings {loss} more than that. "
        f"How many {things} does {name} have on Wednesday evening?"
    )
    solutions = []
    for _ in range(candidates):
        total, steps = start, []
        for _ in range(rng.randint(3, 5)):
            more = rng.randint(5, 80)
            claim = rng.choice(_CLAIMS).format(name=name, things=things, a=total, b=more, c=total + more)
            steps.append(f"{rng.choice(_OPENERS)} {claim}")
            total += more
        solutions.append([*steps, f"The answer is {total}."])
    return question, solutions


def make_prm(folder: Path, family: str, dtype: torch.dtype) -> tuple[Any, nn.Module, Vocabulary]:
    """Saves a checkpoint in the family's layout, and gives its parts for the baseline."""
    torch.manual_seed(0)
    tokenizer: Any = AutoTokenizer.from_pretrained(_MODEL)
    body = AutoModel.from_pretrained(_MODEL, dtype=dtype).eval()
    width = body.config.hidden_size
    head: nn.Module = nn.Linear(width, 1)
    prefix = "v_head.summary."
    if family == "qwen":
        tokenizer.add_tokens([qwen.STEP_TAG], special_tokens=True)
        body.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        head, prefix = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2)), "score."
    save_file(body.state_dict(prefix="model.") | head.state_dict(prefix=prefix), folder / "model.safetensors")
    body.config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return body, head, Vocabulary(tokenizer)


@torch.inference_mode()
def one_pass_each(body: Any, head: nn.Module, readings: list[Reading]) -> list[float]:
    """No language-model head, no key-value cache, and the PRM's head only where a step ends."""
    scores = []
    for ids, scored in readings:
        logits = head(body(torch.tensor([ids]), use_cache=False).last_hidden_state[0, scored].float())
        scores += (logits.softmax(-1)[:, 1] if logits.shape[1] == 2 else logits.sigmoid()[:, 0]).tolist()
    return scores


async def compare(folder: Path, options: argparse.Namespace) -> None:
    dtype = choose_dtype(options.precision, torch.device("cpu"))
    body, head, vocabulary = make_prm(folder, options.format, dtype)
    print(f"{options.candidates} candidates, {options.format} format, {dtype}, {torch.get_num_threads()} threads")
    rng, ratios = random.Random(options.seed), []
    # In a process of its own, since two threads that call torch in one process slow each other down.
    async with AsyncExitStack() as stack:
        server = stack.enter_context(served("prm", prm=folder, device="cpu", precision=options.precision))
        client = await stack.enter_async_context(AsyncClient(server.address))
        for number in range(options.rounds + 1):
            question, solutions = make_case(rng, options.candidates)
            readings = [_FORMATS[options.format](vocabulary, question, steps) for steps in solutions]
            started = time.perf_counter()
            expected = one_pass_each(body, head, readings)
            between = time.perf_counter()
            replies = await asyncio.gather(*(client.score(question, steps) for steps in solutions))
            baseline, reckon = between - started, time.perf_counter() - between
            if number == 0:  # warms both up
                continue
            found = [score for reply in replies for score in reply.scores]
            difference = max(abs(a - b) for a, b in zip(expected, found, strict=True))
            tokens = sum(len(reading.ids) for reading in readings)
            ratios.append(baseline / reckon)
            print(
                f"transformers {baseline:.2f} s, Reckon {reckon:.2f} s, {ratios[-1]:.2f}x; {tokens} tokens, "
                f"{len(Trie(readings).tokens)} once shared; scores differ by at most {difference:.1e}"
            )
    verdict("Scoring 16 candidates", spread(ratios), met=statistics.median(ratios) >= 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--format", choices=list(_FORMATS), default="qwen")
    parser.add_argument("--precision", choices=["auto", "bfloat16", "float32"], default="auto")
    parser.add_argument("--seed", type=int, default=random.getrandbits(32))
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(compare(Path(folder), parser.parse_args()))


if __name__ == "__main__":
    main()
