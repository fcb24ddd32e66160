import os

from reckon_methods.storage import write_atomically


def test_a_link_is_followed_and_nothing_is_left_behind(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "target")
    write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "target").read_text() == "new"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "target"]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_atomically(tmp_path / "pipe", "text")
        assert reader.read() == "text"
    assert (tmp_path / "pipe").is_fifo()
