import pytest
from hypothesis import given
from hypothesis import strategies as st

from reckon_methods.answers import Reply, extract_answer, split_thinking
from reckon_methods.answers.thinking import THINKING_FORMATS, THINKING_MARKERS, get_closing_marker, is_thinking

THINKING, CONTENT = "Maybe \\boxed{5}.", "It is 6."


@pytest.mark.parametrize("space", ["", " ", "\n", "\n\n"])
@pytest.mark.parametrize(("opening", "closing"), THINKING_FORMATS.items())
def test_each_format_is_split(opening, closing, space):
    truncated = f"{opening}{space}{THINKING}"
    assert split_thinking(f"{truncated}{space}{closing}{space}{CONTENT}") == Reply(THINKING, CONTENT)
    assert split_thinking(f"{THINKING}{space}{closing}{space}{CONTENT}") == Reply(THINKING, CONTENT)
    assert split_thinking(truncated) == Reply(THINKING, "")
    assert get_closing_marker(truncated) == closing


@pytest.mark.parametrize(
    "text",
    [
        f"<|channel>thought\n{THINKING}<channel|>{CONTENT}",
        f"<|channel|>analysis<|message|>{THINKING}<|end|><|start|>assistant<|channel|>final<|message|>{CONTENT}<|return|>",
        f"analysis{THINKING}assistantfinal{CONTENT}",
        f"<|START_THINKING|>{THINKING}<|END_THINKING|><|START_RESPONSE|>{CONTENT}<|END_RESPONSE|>",
    ],
)
def test_channel_headers_are_neither_thinking_nor_content(text):
    assert split_thinking(text) == Reply(THINKING, CONTENT)
    assert extract_answer(text) == "6"


QUOTATIONS = [
    "The `<think>` tag opens the section. It is 6.",
    "Strip `</think>` first. It is 6.",
    "Models write <think> before they reason. It is 6.",
    "Everything up to </think> is hidden. It is 6.",
    "They use <think> and </think> tags. It is 6.",
    "The format is <think>reasoning</think>answer, and it is 6.",
    "It looks like <think>...</think>. It is 6.",
    'Split at "</think>". It is 6.',
    "Split at '</think>' and keep the rest.",
    "The closing tag is </think>\n\nIt is 6.",
    "The opening tag is <think>",
    "The tag (<think>) is special.",
    "**<think>** opens it and **</think>** closes it.",
    "<think> is the tag that opens the section.",
    "<think> and </think> are tags.",
    "</think> closes the section.",
    "Tags:\n- <think>\n- </think>\nThat is all.",
    "For example:\n<think>\nSome reasoning.\n</think>\nThen the reply.",
    "Like this.\n```\n<think>\nHm.\n</think>\n```\nIt is 6.",
    '```python\ntext = re.sub(r"<think>.*?</think>", "", text)\n```',
    "Claude may use <thinking> tags, and Magistral uses [THINK] and [/THINK].",
    "模型用<think>标签开始思考。",
    "analysis of variance gives 6.",
]


@pytest.mark.parametrize("content", QUOTATIONS)
def test_quoted_markers_stay_in_the_content(content):
    assert split_thinking(content) == Reply("", content)
    assert split_thinking(f"<think>{THINKING}</think>{content}") == Reply(THINKING, content)
    assert split_thinking(f"<think>\n{THINKING}\n</think>\n\n{content}") == Reply(THINKING, content)
    assert not is_thinking(content)


@pytest.mark.parametrize(
    "thinking",
    [
        "They ask about the </think> tag.",
        "They ask about `</think>`.",
        "Both <think> and </think> are tags.",
        "The tags are </think> and <think>, in reverse.",
        "An open fence:\n```python\nx = 1",
        "The cases are:",
        "so it is six",
    ],
)
@pytest.mark.parametrize("space", ["", "\n"])
def test_thinking_may_quote_markers(thinking, space):
    assert split_thinking(f"<think>{space}{thinking}{space}</think>{space}{CONTENT}") == Reply(thinking, CONTENT)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think> let x be five </think> It is 6.", Reply("let x be five", "It is 6.")),
        ("<think> let x be five </think> x is 6.", Reply("let x be five", "x is 6.")),
        ("<think> let x be five", Reply("let x be five", "")),
        ("<think>hm</think> yes", Reply("hm", "yes")),
        ("<think>a</think>.5", Reply("a", ".5")),
        ('<think>say "a"</think>"a"', Reply('say "a"', '"a"')),
        ("<think>it is **6**</think>**6**", Reply("it is **6**", "**6**")),
        ("so it is 6.\n</think> yes", Reply("so it is 6.", "yes")),
    ],
)
def test_markers_that_resemble_quotations_still_split(text, expected):
    assert split_thinking(text) == expected


FRAGMENTS = st.sampled_from([*"(`'\" \n:.*-", "```", "a", "Word", "6", "\\boxed{5}"])
TEXT = st.lists(FRAGMENTS, max_size=12).map("".join)


@given(TEXT, TEXT, st.sampled_from(list(THINKING_FORMATS.items())))
def test_content_is_what_follows_the_closing_marker(thinking, content, markers):
    opening, closing = markers
    assert is_thinking(f"{opening}\n{thinking}")
    assert split_thinking(f"{opening}\n{thinking}\n{closing}\n\n{content}").content == content.lstrip()


@given(st.lists(FRAGMENTS | st.sampled_from(sorted(THINKING_MARKERS)), max_size=20).map("".join))
def test_content_is_a_suffix_and_is_empty_while_thinking(text):
    content = split_thinking(text).content
    assert text.endswith(content)
    assert not (content and is_thinking(text))
