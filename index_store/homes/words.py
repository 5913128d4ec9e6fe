"""Words as hashes: all that is kept of a post's text and images.

The bytes are stored, so the rules here are a format: each word is the CRC-32 of its UTF-8, as a
little-endian uint32, and a repeated word is repeated.
"""

import re
import struct
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING
from zlib import crc32

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff"
    "\U00020000-\U0003ffff"
)
# Accents and the vowel signs of Hebrew, Arabic and Indic scripts, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"

_LINK = re.compile(r"(?:https?://|www\.)[!-~]+")
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(rf"@?[\w{_MARKS}]{{2,}}")
_ASCII_WORD = re.compile(rb"@?\w{2,}")


def text_words(text: str) -> bytes:
    """The words of `text`, whatever their case or width.

    Scripts without spaces give each pair of neighbouring characters, which needs no dictionary. A hashtag is
    its word. A mention keeps its @ and is a word too, as people who address one account tend to live near
    each other. Links, most of which are shortened and unique, and single letters are left out.
    """
    text = _LINK.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    if text.isascii():
        return _hashes(_ASCII_WORD.findall(text.encode()))
    words = _WORD.findall(_RUN.sub(" ", text))
    for run in _RUN.findall(text):
        words += [run[i : i + 2] for i in range(max(len(run) - 1, 1))]
    return _hashes([word.encode() for word in words])


def visual_words(words: Sequence[int | str]) -> bytes:
    """The labels or codebook entries of a post's images. An integer means its decimal string."""
    return _hashes([str(word).encode() for word in words])


def _hashes(words: list[bytes]) -> bytes:
    return struct.pack(f"<{len(words)}I", *map(crc32, words))


def word_counts(users_words: Sequence[bytes | bytearray]) -> "csr_array":
    """How often each user (a row) used each word (a column, in the order of the hashes).

    `users_words` holds, for each user, the words of all her posts joined in any order.
    """
    import numpy as np
    from scipy.sparse import csr_array

    hashes = np.frombuffer(b"".join(users_words), "<u4")
    starts = np.cumsum([0, *(len(words) // 4 for words in users_words)])
    vocabulary, columns = np.unique(hashes, return_inverse=True)
    counts = csr_array(
        (np.ones(len(hashes), np.float32), columns, starts), shape=(len(users_words), len(vocabulary))
    )
    counts.sum_duplicates()
    return counts
