"""Batcher's merge exchange (Knuth, The Art of Computer Programming, algorithm 5.2.2 M).

It sorts blocks of equal length when each pair in it is merged and cut in two again. So a model that can merge only
short lists sorts a long one, and code never decides which number is the smaller.
"""

from collections.abc import Iterator


def merge_exchange(count: int) -> Iterator[list[tuple[int, int]]]:
    """The rounds of pairs for two blocks or more. No block is in two pairs of one round."""
    top = 1 << ((count - 1).bit_length() - 1)
    bit = top
    while bit:
        reach, wanted, distance = top, 0, bit
        while distance:
            if pairs := [(low, low + distance) for low in range(count - distance) if low & bit == wanted]:
                yield pairs
            reach, wanted, distance = reach // 2, bit, reach - bit
        bit //= 2
