import pytest
from hypothesis import given
from hypothesis import strategies as st

from reckon_generation.chat_reply import Reply
from reckon_methods.generation import GenerationRequest


def make_usage(completion_tokens):
    return {"usage": {"prompt_tokens": 30, "completion_tokens": completion_tokens}}


def make_choice(index, **fields):
    return {"choices": [{"index": index, **fields}]}


def read_usages(events, choice_count):
    reply = Reply(GenerationRequest(max_tokens=999), 40, choice_count, {})
    reply.read(events)
    return [chunk.usage for _, chunk in reply.endings()]


@pytest.mark.parametrize("in_finish_event", [False, True])
@given(counts=st.lists(st.integers(1, 500), min_size=1, max_size=6), data=st.data())
def test_usage_for_each_choice_is_kept_exactly(counts, data, in_finish_event):
    events = [make_choice(index, delta={"content": "a"}) for index in range(len(counts))]
    for index in data.draw(st.permutations(range(len(counts)))):
        finish, usage = make_choice(index, finish_reason="stop"), make_usage(counts[index])
        events += [finish | usage] if in_finish_event else [finish, {"choices": []} | usage]
    usages = read_usages(events, len(counts))
    assert [usage.output_tokens for usage in usages] == counts
    assert sum(usage.input_tokens for usage in usages) == 30


def test_running_total_is_not_summed():
    events = [make_choice(index, delta={"content": "a"}) | make_usage(index + 1) for index in range(2)]
    events += [make_choice(index, finish_reason="stop") | make_usage(index + 3) for index in range(2)]
    assert sum(usage.output_tokens for usage in read_usages(events, 2)) == 4
