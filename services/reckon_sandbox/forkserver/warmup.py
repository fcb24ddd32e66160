"""Loads the libraries and walks their common paths once, so that no snippet pays for a first use.

Importing is not enough: sympy imports more, and builds tables and caches, at the first call of a function.
"""

import contextlib
import gc
import importlib

from reckon_sandbox.forkserver import kernel

HUGE_PAGE = 2 << 20
MADV_COLLAPSE = 25

MODULES = """
    asyncio bisect cmath collections concurrent.futures.thread copy csv dataclasses datetime decimal enum
    fractions functools heapq itertools json math operator pickle pprint random re statistics string typing
    mpmath numpy numpy.fft numpy.linalg numpy.polynomial numpy.random
    scipy.integrate scipy.interpolate scipy.linalg scipy.optimize scipy.special scipy.stats
    sympy sympy.abc sympy.combinatorics sympy.ntheory.modular sympy.parsing.sympy_parser
    sympy.solvers.diophantine
"""

# Source text, since it is written as snippets are: with a star import, and with libraries that have no types.
EXERCISES = """
from sympy import *
x, y, z, n, k = symbols("x y z n k")
r, p, m, f = Symbol("r", real=True), Symbol("p", positive=True), Symbol("m", integer=True), Function("f")
matrix = Matrix([[4, 1, 0], [2, 3, 0], [1, 1, 7]])
results = [
    solve(3 * x**2 - 7 * x + 1, x), solve(x**3 - 7 * x + 6), solve(Eq(sqrt(r + 7), r - 5), r),
    solve([x + 3 * y - 4, 2 * x - y - 9], [x, y]), solve([x * y - 6, x**2 + y**2 - 13], [x, y], dict=True),
    solve(2**x - 32, x), solve(log(p) - 3, p), solve(2 * sin(x) - 1, x), solve(r**2 - 9 < 0, r),
    solve(Abs(r - 2) - 5, r), solveset(x**2 - 7, x, S.Reals), linsolve([x + y - 7, x - y - 3], x, y),
    nsolve(cos(x) - 2 * x, x, 1), roots(x**3 - 8), diophantine(3 * x + 7 * y - 2),
    simplify((x**3 - 1) / (x - 1)), simplify(sin(x) ** 4 - cos(x) ** 4), simplify(sqrt(18) / (1 + sqrt(2))),
    simplify(log(27) / log(3)), simplify(factorial(n) / factorial(n - 2)), nsimplify(0.375),
    expand((x + 2 * y) ** 5), factor(x**6 - y**6), apart(1 / (x**2 + 4 * x + 3)), together(1 / x + 1 / y),
    gcd(x**3 - 1, x**2 - 1), div(x**4 + 2, x - 3), Poly(x**3 + x, x).all_coeffs(), expand((2 + I) ** 3),
    diff(x**3 * exp(2 * x) * tan(x), x, 2), (x * y + z).subs({x: 2, y: Rational(1, 3)}),
    integrate(x**3 - x, (x, 0, 3)), integrate(x * cos(x), (x, 0, pi)), integrate(1 / (x**2 + 4), x),
    integrate(x * log(x), x), integrate(x * exp(-2 * x**2), (x, 0, oo)), integrate(exp(-x**2), (x, 0, oo)),
    limit(tan(3 * x) / x, x, 0), limit((1 + 2 / n) ** n, n, oo), series(log(1 + sin(x)), x, 0, 4),
    summation(k**3, (k, 1, n)), Sum(1 / k**4, (k, 1, oo)).doit(), product(k + 1, (k, 1, 6)),
    dsolve(f(x).diff(x) - 3 * f(x)),
    matrix.det(), matrix.inv(), matrix.eigenvects(), matrix.rref(), matrix**3,
    factorint(2**40 + 1), isprime(2**89 - 1), nextprime(10**9), list(primerange(50)), divisors(840),
    totient(840), mod_inverse(7, 40), binomial(20, 7), fibonacci(40), floor(sqrt(77)),
    N(pi * sqrt(3), 30), sympify("2*x**2 + 1/3"), lambdify(x, sin(x) + x)(0.5),
    Point(0, 1).distance(Point(2, 5)), Interval(0, 2) | FiniteSet(3),
]
str(results), latex(results[:30]), pretty(results[:30])

import numpy as np
from scipy import integrate, linalg, optimize, stats
square = np.arange(9.0).reshape(3, 3) + np.eye(3)
repr([
    square @ square, np.linalg.solve(square, np.ones(3)), np.linalg.eig(square), np.roots([1, -4, 2]),
    np.unique(square), np.median(square), linalg.expm(square), integrate.quad(np.cos, 0, 1),
    optimize.brentq(np.cos, 0, 3), optimize.minimize(lambda v: v @ v, [1, 2]).x, stats.norm.cdf(1),
])
"""


def warm_up() -> None:
    for name in MODULES.split():
        importlib.import_module(name)
    exec(EXERCISES, {})
    _use_huge_pages()


def _use_huge_pages() -> None:
    """Halves the cost of a fork and an exit, which is mostly page tables. The kernel is free to refuse."""
    for page in {id(each) // HUGE_PAGE for each in gc.get_objects()}:
        with contextlib.suppress(OSError):
            kernel.call("madvise", page * HUGE_PAGE, HUGE_PAGE, MADV_COLLAPSE)
