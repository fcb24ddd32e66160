"""Plans on the success table itself, by dynamic programming."""

from collections.abc import Iterable

from reckon_methods.graphs.default.outlook import Outlook
from reckon_methods.graphs.default.rules import DefaultRules
from reckon_methods.graphs.graph import BACKTRACK, STOP, Graph
from reckon_methods.graphs.layers import Move, Shape

# A call is worth making if it raises the chance of a right result by this share.
PRICE = 0.01


class ExactPolicy:
    """Takes the moves whose risk, plus the price of their calls, is least."""

    def __init__(self, rules: DefaultRules, price: float = PRICE) -> None:
        self._rules = rules
        self._price = price
        self._ahead: dict[Shape, Outlook] = {}

    def __call__(self, graph: Graph) -> str:
        if BACKTRACK in graph.allowed():  # the present graph is lost, so any that is worth its price is better
            other = self._through(self._best(graph.alternatives()))
            if other.chance > self._price * other.calls and graph.calls + other.calls <= self._rules.limits.calls:
                return BACKTRACK
        moves = graph.appendable()
        return self._best(moves).name if moves else STOP if STOP in graph.allowed() else BACKTRACK

    def ahead(self, shape: Shape) -> Outlook:
        """The outlook of the best way from here to a result."""
        if shape.finished:
            return Outlook()
        if shape not in self._ahead:
            self._ahead[shape] = self._through(self._best(self._rules.moves(shape).values()))
        return self._ahead[shape]

    def _through(self, move: Move) -> Outlook:
        return self._rules.outlooks[move] + self.ahead(move.after)

    def _best(self, moves: Iterable[Move]) -> Move:
        def cost(move: Move) -> float:
            outlook = self._through(move)
            return outlook.risk + self._price * outlook.calls

        return min(moves, key=cost)
