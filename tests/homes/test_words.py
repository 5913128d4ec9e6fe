import struct
import subprocess
import sys
from zlib import crc32

import pytest

from index_store.homes.words import text_words, visual_words, word_counts


def hashes(*words):
    return struct.pack(f"<{len(words)}I", *(crc32(word.encode()) for word in words))


def test_the_stored_format_is_little_endian_crc32_with_repeats():
    assert text_words("hello Hello").hex() == "86a61036" * 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("RT @Ann_1: a #Brooklyn bagel https://t.co/x?y=1 www.x.org", ["rt", "@ann_1", "brooklyn", "bagel"]),
        ("RT @Ann_1: a #Brooklyn café", ["rt", "@ann_1", "brooklyn", "café"]),
        ("我在北京 好", ["我在", "在北", "北京", "好"]),
        ("看http://t.cn/abc北京iPhone", ["iphone", "看", "北京"]),
        ("\uff2e\uff39\uff23 Straße cafe\u0301", ["nyc", "strasse", "café"]),
        ("दिल्ली में", ["दिल्ली", "में"]),
        ("!!! \ud83d 🙂", []),
    ],
)
def test_text_splits_into_words_in_any_script(text, words):
    assert text_words(text) == hashes(*words)


def test_a_visual_word_that_is_an_integer_means_its_decimal_string():
    assert visual_words([7, "7", "Tower"]) == hashes("7", "7", "Tower")


def test_counts_do_not_depend_on_the_order_of_posts():
    one, two = text_words("to be or"), text_words("not to be")
    counts = word_counts([one + two, b"", two + one]).toarray()
    assert sorted(counts[0]) == [1, 1, 2, 2]
    assert not counts[1].any()
    assert (counts[0] == counts[2]).all()


def test_words_and_options_import_nothing_heavy():
    code = "import sys, index_store.homes.words, index_store.homes.options; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
