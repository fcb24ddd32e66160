import pytest
from tests.support.real_servers import find_program


@pytest.fixture(scope="session")
def model_path(tmp_path_factory):
    find_program("llama-server")
    from tests.support.gguf_model import write_gguf  # imports torch

    path = tmp_path_factory.mktemp("gguf") / "small.gguf"
    write_gguf(path)
    yield path
    path.unlink()
