import pytest

from benchmarks.files import FORMATS, measure, write
from tests.files.reading import good_posts


@pytest.mark.parametrize("name", FORMATS)
def test_every_timed_format_holds_the_same_posts(tmp_path, name):
    ours, plain = (good_posts(write(tmp_path / each, each, 300)) for each in (name, "csv"))
    assert [(post.user, post.place) for post in ours] == [(post.user, post.place) for post in plain]


def test_memory_does_not_grow_with_a_json_document():
    small, large = measure([150_000, 750_000], ["geojson"])
    assert large.peak_mb - small.peak_mb < (large.file_mb - small.file_mb) / 3
