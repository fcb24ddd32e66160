import pytest

from reckon_methods.answers import Grader, worker


def pairs(table):
    """Rows of `a == b` or `a != b`."""
    return [
        pytest.param(*row.strip().split(sign), sign == " == ", id=row.strip())
        for row in table.strip().splitlines()
        for sign in (" == ", " != ")
        if sign in row
    ]


PLAIN = r"""
    007 == 7.0
    +5 == 5
    -5 != 5
    -\$5 == \$-5
    1,234.50 == 1234.5
    1\,000 == 1 000
    0.5 == 1/2
    .5 == \dfrac12
    -\frac{3}{4} == \frac{-3}{4}
    2\frac{1}{2} == 2.5
    -2 1/2 == -2.5
    2½ == 5/2
    4.5 \times 10^{33} == 4.5e33
    4.5e-3 == 0.0045
    4.5e33 != 4.5e34
    0.0000002 != 0.0000004
    1e-30 != 0
    1000001 != 1000000
    1000000000000001.0 != 1000000000000000
    123456789012345678901234567890 != 123456789012345678901234567891
    17.999999999999996 == 18
    0.30000000000000004 == 0.3
    17.9999 != 18
    0.333333 == 1/3
    0.33 != 1/3
    0.1234567 != 0.1234568
    25\% == 25
    25 percent == 0.25
    25% != 0.25%
    1.5 million == 1,500,000
    1.5 million != 1.5
    18 dollars == $18.00
    5\text{ cm}^2 == 5
    5\,\mathrm{m} == 5 meters
    5\text{ m} == 5 m
    5 cm != 5 km
    5 am != 5 p.m.
    90^\circ == 90 degrees
    twenty-one == 21
    (c) == \text{C}
    B != C
    B != 2
    Yes. == true
    no != yes
    no != on
    \text{Paris} == paris
    the Red Sea == red sea
    listen != silent
    Paris != 5
"""
ALGEBRA = r"""
    \frac{1}{3^{50}} != \frac{1}{3^{51}}
    \frac{x}{3^{50}} != \frac{x}{3^{51}}
    \sqrt{2} \cdot 10^{-40} != \sqrt{3} \cdot 10^{-40}
    0.0000002x != 0.0000004x
    (0.0000002, 1) != (0.0000004, 1)
    2^{1009} != 2^{1009}+1
    2^10 == 1024
    2**10 == 1024
    4.5e33x == 4.5 \cdot 10^{33} x
    \sqrt{8} == 2*sqrt(2)
    √8 == 2\sqrt2
    \sqrt{3+2\sqrt{2}} == 1+\sqrt{2}
    1.414214 == \sqrt{2}
    1.41 != \sqrt{2}
    \sqrt{2} \approx 1.41 == \sqrt{2}
    0.\overline{3} == 1/3
    0.1\overline{6} == 1/6
    2(3) == 6
    4(\frac{1}{2}) != 4.5
    1 2 3 != 6
    2 pi == 2\pi
    2 pi != 2
    6m != 6
    2 n == n+n
    2\sqrt{3} \text{ cm} == \sqrt{12}
    \sin 30^\circ == 0.5
    n(n+1)/2 == \frac{n^2+n}{2}
    d n == n d
    (x+1)^2 == x^2+2x+1
    (x+1)^2 != x^2+1
    \sqrt{x^2} != x
    R-r != r-R
    2^T != 2
    2\mathbf{v} != 2\mathbf{w}
    \sum_{n=1}^{\infty} \frac{1}{2^n} == 1
    101_2 == 101
    3:4 == 6:8
    \gamma+1 != 1
    (1+i)^2 == 2i
    \binom{5}{2} == 10
    \log_2 8 == 3
    \infty == +\infty
    \infty != -\infty
    1/0 != 2/0
    x+y-1=0 != 2x+5y+9=0
    x+y-1=0 != 0
    x+y-1=0 == 2x+2y=2
    y=2x+1 == 2x-y+1=0
    x=3 == 3
    x=3 != y=3
    x^2=4 != 4
    x^2=4 != x=2
    16-3=13 == 13
    f(x)=2 x == 2x
    x \geq 2 == 2 \le x
    x>2 != x \ge 2
    x>2 != x<2
    x>2 != 2
    2x>4 == x>2
    x>2 == (2, \infty)
    x \in [0, 1) == 0 \le x < 1
    x<0 \text{ or } x>1 == (-\infty,0) \cup (1,\infty)
    x \neq 0 == (-\infty,0) \cup (0,\infty)
    [0,1] \cup [1,2] == [0,2]
    [0,1) != [0,1]
    (3,2) != [3,2]
    (3,2] != (5,4]
    (1,2) != (2,1)
    (1,2) != \{1,2\}
    (1,200) == (1, 200)
    \left(\frac12, 3\right) == (0.5,3)
    (1,2,3) != (1,2,3]
    x=1, y=2 == (1,2)
    x=1, y=2 != x=2, y=1
    (x,y)=(1,2) == y=2, x=1
    \{1,2,3\} == \{3,2,1\}
    \{1,2\} != \{1,2,3\}
    \emptyset == \{\}
    1,2,3 == 3, 1 \text{ and } 2
    1,2,3 == [3, 2, 1]
    1,1,2 != 1,2,2
    2,100 == 100, 2
    5 or 6 != 6
    A or B != A
    (A) or (B) != A
    x=1 \pm \sqrt{2} == 1-\sqrt{2}, 1+\sqrt{2}
    \frac{1 \pm \sqrt{5}}{2} == \frac{1+\sqrt5}{2}, \frac{1-\sqrt5}{2}
    (1,2),(3,4) == (3,4),(1,2)
    (1,2),(3,4) != (1,4),(3,2)
    (1,3),(2,4) != (1,4)
    \begin{pmatrix}1&2\\3&4\end{pmatrix} == \begin{bmatrix} 1 & 2 \\ 3 & 8/2 \end{bmatrix}
    \begin{pmatrix}1&2\\3&4\end{pmatrix} != \begin{pmatrix}1&3\\2&4\end{pmatrix}
    \begin{pmatrix}1\\2\end{pmatrix} == (1,2)
    3:45 != 1/15
    3:45 != 4:60
    101_2 != 101_3
    \frac{1}{ != 1
"""


@pytest.mark.parametrize(("a", "b", "equal"), pairs(PLAIN))
def test_plain_answers_need_no_worker(monkeypatch, a, b, equal):
    monkeypatch.setattr(worker, "_COMMAND", ("no-such-program",))
    with Grader() as grader:
        assert grader.equal(a, b) is grader.equal(b, a) is equal


@pytest.mark.parametrize(("a", "b", "equal"), pairs(ALGEBRA))
def test_algebra(grader, a, b, equal):
    assert grader.equal(a, b) is grader.equal(b, a) is equal


def test_integers_beyond_pythons_digit_limit(grader):
    assert grader.equal("1" + "0" * 6000, "1e6000")
    assert not grader.equal("1" + "0" * 5999 + "1", "1e6000")


def test_nothing_equals_an_empty_answer(grader):
    assert not grader.equal("", "")
    assert not grader.equal("$$", "0")
