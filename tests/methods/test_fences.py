from hypothesis import given
from hypothesis import strategies as st

from reckon_methods.fences import find_blocks

PIECES = st.lists(st.sampled_from(["```", "`", "python", "output", "\n", "\r\n", " ", "x = 1"])).map("".join)
LINES = st.lists(st.sampled_from(["x = 1", 'print("```")', "", "# ```python", "if x:\n    pass"]), min_size=1)


@given(PIECES)
def test_blocks_are_ordered_and_only_the_last_is_open(text):
    blocks = find_blocks(text)
    ends = [0] + [block.end for block in blocks]
    assert all(end <= block.start < block.end <= len(text) for end, block in zip(ends, blocks, strict=False))
    assert all(block.closed for block in blocks[:-1])
    assert all(text.startswith("```", block.start) for block in blocks)


@given(LINES, st.sampled_from(["python", "Python", "py", " python3"]), st.sampled_from(["", "   "]))
def test_code_comes_back_whole(lines, label, indent):
    code = "\n".join(lines) + "\n"
    fenced = "".join(indent + line for line in f"```{label}\n{code}```\n".splitlines(keepends=True))
    [block] = find_blocks("Use ```inline``` code:\n" + fenced + "Done.")
    assert (block.language, block.code, block.closed) == ("python", code, True)


def test_a_longer_fence_holds_shorter_ones():
    [block] = find_blocks('Here: ````python\ntext = """\n```\n"""\n````')
    assert block.code == 'text = """\n```\n"""\n'
