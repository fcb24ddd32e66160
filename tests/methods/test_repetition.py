import pytest

from reckon_methods.repetition import RepetitionDetector


def find_loop(reply, question="?"):
    """Return the number of characters that were read when the loop was detected, or None."""
    detector = RepetitionDetector(question)
    return next((end for end in range(4, len(reply), 4) if detector.add_text(reply[end - 4 : end])), None)


@pytest.mark.parametrize(
    "reply",
    [
        ("0 " * 30 + "\n") * 30,
        str([[0] * 100] * 100),
        (" & ".join(["0"] * 40) + " \\\\ \\hline\n") * 40,
        str([[False] * 30] * 30),
        str([["empty"] * 30] * 30),
        ("<tr>" + "<td>0</td>" * 30 + "</tr>\n") * 30,
        ("| x " * 30 + "|\n") * 30,
        "".join(f"Line {number} is the same.\n" for number in range(500)),
    ],
    ids=lambda reply: reply[:12],
)
def test_repetitive_data_is_not_a_loop(reply):
    assert find_loop(reply) is None


@pytest.mark.parametrize("phrase", ["Wait, let me check again. ", "again ", "等等我再算一遍。", "no"])
def test_repeated_prose_is_a_loop(phrase):
    assert find_loop(phrase * 2000) < 2000


def test_requested_repetition_is_not_a_loop():
    reply = "I will be on time.\n" * 200
    assert find_loop(reply, 'Write "I will be on time." 200 times.') is None
    assert find_loop(reply, "I will be on time. When do I arrive?") < 2000


def test_endless_data_is_a_loop():
    assert 32_000 < find_loop("0, " * 50_000) < 36_000
