"""One round of the tool loop: the model writes up to the end of its next Python block."""

import re
from dataclasses import dataclass

from reckon_methods.answers import extract_answer, split_thinking
from reckon_methods.fences import Block, find_blocks
from reckon_methods.final_answer import spend_reserve
from reckon_methods.generation import Message, Segment, StopReason, Usage
from reckon_methods.run import Run
from reckon_methods.transcript import Transcript, before, text_of

# A bare fence also ends other blocks, and opens unlabelled ones; the model then carries on.
_BARE_FENCE = "```\n"
_OUTPUT_FENCE = "```output"
_INVENTED_OUTPUT = re.compile(r"`{3,}+[ \t]*+output", re.IGNORECASE)
_PRINT_CALL = re.compile(r"\bprint\(")
_STATEMENT = re.compile(r"\s*+((import|from|def) |[A-Za-z_]\w*+ = )")
_MOST_RESUMES = 4


@dataclass(frozen=True, slots=True)
class Action:
    """`transcript` is the thought and then its block, if it has one."""

    transcript: Transcript
    thought: str
    code: str | None
    outcome: str
    usage: Usage
    seconds: float


async def act(
    run: Run,
    messages: tuple[Message, ...],
    earlier: Transcript,
    start: Transcript,
    tokens: int,
    *,
    retry: bool,
    use_reserve: bool = False,
) -> Action:
    """Write on from `start`, the beginning of this round's thought."""
    written, usage, seconds = start, Usage(), 0.0
    resumes = _MOST_RESUMES
    while True:
        reply, stop = earlier + written, (_BARE_FENCE, _OUTPUT_FENCE) if resumes else (_OUTPUT_FENCE,)
        completion = await run.complete(
            messages, reply, max_tokens=tokens - usage.output_tokens, stop=stop, retry=retry
        )
        if use_reserve and usage.output_tokens <= tokens:  # past the limit, the reserve is spent
            completion = await spend_reserve(run, messages, reply, completion, stop)
        written += completion.transcript
        usage, seconds = usage + completion.usage, seconds + completion.seconds
        text, reason = text_of(written), completion.stop_reason
        block = _finished_block(text, reason)
        invented = _INVENTED_OUTPUT.search(text, 0, block.start if block else len(text))
        if invented:
            thought = text[: invented.start()]
            return Action(before(written, len(thought)), thought, None, "invented_output", usage, seconds)
        if block:
            return Action(_through(written, block), text[: block.start], block.code, "", usage, seconds)
        if not resumes or not _may_have_more(text, reason):
            return Action(written, text, None, "cut_off" if reason == "length" else "", usage, seconds)
        # A server that hides its stop string would stop at the same fence every time.
        resumes = resumes - 1 if reason == "stop_string" else 0


def _finished_block(text: str, reason: StopReason) -> Block | None:
    """A block whose closing fence is missing counts if the model, and not a limit, ended the reply."""
    block = next((block for block in find_blocks(text) if _is_python(block, text)), None)
    if block and (block.closed or reason in ("end", "end_or_stop_string")):
        return block
    return None


def _is_python(block: Block, text: str) -> bool:
    """An unlabelled block is code if it calls print, or opens the reply with an import or an assignment."""
    if block.language:
        return block.language == "python"
    return bool(_PRINT_CALL.search(block.code) or (not text[: block.start].strip() and _STATEMENT.match(block.code)))


def _may_have_more(text: str, reason: StopReason) -> bool:
    if reason != "end_or_stop_string":
        return reason == "stop_string"
    # A fence starts a line, so a reply that it stopped is empty, ends in a line break, or leads up to something.
    unfinished = not split_thinking(text).content.strip() or text.rstrip(" \t").endswith(("\n", ":"))
    return unfinished and extract_answer(text, marked_only=True) is None


def _through(written: Transcript, block: Block) -> Transcript:
    """Up to the block's closing fence and a line break. What follows was written before the code ran."""
    text = text_of(written)
    if not block.closed:
        kept = before(written, len(text.rstrip("` \t")))
        return (*kept, Segment("```\n" if text_of(kept).endswith("\n") else "\n```\n", sampled=True))
    if text[block.end : block.end + 1] == "\n" and not text[block.end :].strip():
        return written
    return (*before(written, block.end), Segment("\n", sampled=True))
