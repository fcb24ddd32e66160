"""What each navigated strategy sees, and what it can do."""

from dataclasses import dataclass

from reckon_methods.navigation import chain, pool, ratings, verifier
from reckon_methods.navigation.draws import PROSE
from reckon_methods.navigation.loop import TERMINATE


@dataclass(frozen=True)
class Space:
    features: dict[str, tuple[float, float]]
    """Each with its range."""
    blocks: tuple[str, ...]
    essential: tuple[str, ...]
    """The blocks that no policy can do without."""
    signals: tuple[str, ...] = ()


SPACES = {
    "navigate": Space(dict.fromkeys(ratings.FEATURES, ratings.RANGE), chain.BLOCKS, (TERMINATE,)),
    "auto": Space(pool.FEATURES, pool.BLOCKS, (PROSE, TERMINATE), tuple(verifier.PRIOR)),
}
