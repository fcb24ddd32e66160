"""Asks the model for its final answer: after its last code block, or after a limit has ended its thinking."""

from reckon_methods import prompts
from reckon_methods.answers import extract_answer, split_thinking
from reckon_methods.answers.thinking import get_closing_marker
from reckon_methods.generation import Message, Segment
from reckon_methods.run import Completion, Run
from reckon_methods.steps import Attempt, Step
from reckon_methods.transcript import Transcript, text_of, without_last

# Not in prompts.py, whose fingerprint decides whether a stored run resumes.
_FORCE_ANSWER = prompts.Cue(
    prompts.CONCLUDE.lead,
    "\nStop reasoning now. Write no steps and no explanation. Your whole reply must be one line: "
    "The final answer is \\boxed{...}\n",
)
_MIN_ANSWER_TOKENS, _USUAL_ANSWER_TOKENS, _MAX_ANSWER_TOKENS = 8, 64, 512
# Removed from the end of thinking that fills the context, to fit the request for the answer and its reply.
_TRIMMED_TOKENS = 768


def reserve_answer_tokens(run: Run) -> int:
    """Reserve part of the caller's budget for a forced answer, and return the limit of an attempt without that part."""
    if not run.model.may_think:
        return run.attempt_tokens
    run.meter.reserve_tokens(count_answer_tokens(run))
    return run.attempt_tokens - count_answer_tokens(run)


def count_answer_tokens(run: Run) -> int:
    """Return the token limit of a forced answer. It is 0 where the caller's limit is too low to divide."""
    limit = min(run.attempt_tokens, run.options.max_tokens or run.attempt_tokens)
    tokens = min(max(limit // 16, _USUAL_ANSWER_TOKENS), limit // 4, _MAX_ANSWER_TOKENS)
    return tokens if tokens >= _MIN_ANSWER_TOKENS else 0


async def spend_reserve(
    run: Run, messages: tuple[Message, ...], reply: Transcript, completion: Completion, stop: tuple[str, ...] = ()
) -> Completion:
    """If the caller's limit truncated `completion` after its thinking, continue it with the reserved tokens."""
    has_reserve = run.model.may_think and bool(run.options.attempt_tokens or run.options.max_tokens)
    if not has_reserve or not completion.cut_off or completion.is_looping:
        return completion
    if needs_forced_answer(run, reply + completion.transcript):
        return completion
    rest = await run.complete(
        messages,
        reply + completion.transcript,
        max_tokens=count_answer_tokens(run),
        stop=stop,
        skip_thinking=not run.model.token_ids,
        use_reserve=True,
    )
    transcript, usage = completion.transcript + rest.transcript, completion.usage + rest.usage
    return Completion(transcript, rest.stop_reason, usage, completion.seconds + rest.seconds, rest.is_looping)


def needs_forced_answer(run: Run, truncated: Transcript) -> bool:
    """Return whether a truncated reply has no content: its thinking is still open, or the server hides it."""
    return not split_thinking(run.opening + text_of(truncated)).content.strip()


async def force_answer(run: Run, messages: tuple[Message, ...], transcript: Transcript) -> Attempt:
    """Close the truncated thinking in `transcript`, and return the answer that the model then gives."""
    max_tokens = count_answer_tokens(run)
    for trimmed_tokens in (0, _TRIMMED_TOKENS) if max_tokens else ():
        thinking = without_last(transcript, trimmed_tokens) if trimmed_tokens else transcript
        if trimmed_tokens and not thinking:
            break
        step, answer = await request_final_answer(run, messages, thinking, _FORCE_ANSWER, max_tokens, is_forced=True)
        if step.usage.calls:
            run.report(step)
        if answer is not None:
            return Attempt(split_thinking(step.text).content.strip(), answer, forced=True)
        if step.usage.calls:
            break
    return Attempt("", None, cut_off=True)


async def request_final_answer(
    run: Run,
    messages: tuple[Message, ...],
    transcript: Transcript,
    cue: prompts.Cue,
    max_tokens: int,
    *,
    is_forced: bool = False,
) -> tuple[Step, str | None]:
    """Append `cue` to the reply in `transcript`, and return the model's continuation with the answer that it marks."""
    prefill_text = ""
    if run.model.token_ids:
        closing_marker = get_closing_marker(run.opening + text_of(transcript))
        prefill_text = f"\n{closing_marker}\n\n{cue.lead}" if closing_marker else cue.lead
    completion = await run.complete(
        messages,
        (*transcript, Segment(prefill_text or cue.request)),
        max_tokens=max_tokens,
        stop=("\n",) if prefill_text else () if is_forced else ("```output",),
        # With token ids the prompt must stay the one that the thinking was sampled from.
        skip_thinking=is_forced and not prefill_text,
        use_reserve=True,
    )
    step = completion.thought(prefill_text)
    is_incomplete = completion.cut_off or (bool(prefill_text) and "}" not in completion.text)
    # A forced reply may be the bare answer.
    marked_only = not is_forced or len(step.text.split()) > 1
    return step, None if is_incomplete else extract_answer(step.text, marked_only=marked_only)
