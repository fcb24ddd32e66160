import pytest

from reckon_methods.navigation.store import PolicyStore


@pytest.fixture
def store(tmp_path):
    return PolicyStore.under(tmp_path)


@pytest.fixture
def deployed(deploy, tmp_path):
    """Like `deploy`, with the policies in `store`."""

    def start(*script, names=("reasoner", "navigator", "generation"), **behaviour):
        return deploy(*script, names=names, settings={"artifacts": tmp_path}, **behaviour)

    return start
