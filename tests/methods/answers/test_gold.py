import pytest

from reckon_methods.answers import normalise_gold


@pytest.mark.parametrize(
    ("value", "gold"),
    [
        ("007", "7"),
        ("000", "0"),
        ("7.0", "7"),
        (7.0, "7"),
        (-7, "-7"),
        (0.25, "0.25"),
        (1e-7, "1e-07"),
        (True, "yes"),
        (False, "no"),
        (["7"], "7"),
        ('["7"]', "7"),
        (["1", 234], "1, 234"),
        ("$1$,$234$", "1, 234"),
        ([[1, 2], [3, 4]], "(1, 2), (3, 4)"),
        ("[1, 2]", "[1, 2]"),
        ("She has 2 * 600 = <<2*600=1200>>1200.\n#### 1,200", "1200"),
        ("2 + 2 = 4\nA: 4", "4"),
        (r"First $\boxed{1}$. In the end it is $\boxed{\frac{1}{2}}$.", r"\frac{1}{2}"),
        (r"$2^{n}$.", "2^{n}"),
        ("(B)", "B"),
    ],
)
def test_gold_forms(value, gold):
    assert normalise_gold(value) == normalise_gold(gold) == gold


@pytest.mark.parametrize(
    "value",
    [None, "", " ", "$$", [], [""], {}, b"7", float("nan"), float("inf"), "So\n####", r"\boxed{}"],
)
def test_unusable_gold(value):
    with pytest.raises(ValueError, match="gold answer"):
        normalise_gold(value)
