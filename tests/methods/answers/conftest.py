import pytest

from reckon_methods.answers import Grader


@pytest.fixture(scope="session")
def grader():
    with Grader() as grader:
        yield grader
