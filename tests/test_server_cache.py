import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import EASY, HARD, serving

from keras_skim import Result
from keras_skim.server.cache import AnswerCache


def result_of(text, source="reader"):
    return Result(text[::-1], 0.5, 0.5, source, 1.0, [text[::-1]], {"length": len(text) / 7})


def through_a_cache(requests, size, source="reader"):
    """Return each request's results, the texts that were read, and the number of hits."""
    read, hits = [], []

    async def reader(texts):
        read.extend(texts)
        return [result_of(text, source) for text in texts]

    async def scenario():
        cache = AnswerCache(reader, ["length"], size, hits.append)
        return [await cache.read(texts) for texts in requests]

    return asyncio.run(scenario()), read, sum(hits)


@given(st.lists(st.lists(st.text("aA \ud83d", max_size=2), min_size=1)), st.integers(0, 5))
def test_a_cache_of_any_size_changes_no_answer(requests, size):
    results, read, hits = through_a_cache(requests, size)
    assert results == [[*map(result_of, texts)] for texts in requests]
    assert len(read) + hits == sum(map(len, requests))


def test_the_answer_that_was_used_longest_ago_makes_room():
    assert through_a_cache([[text] for text in "abacab"], size=2)[1] == [*"abcb"]


def test_a_fallback_is_not_remembered():
    assert through_a_cache([["a"], ["a"]], size=9, source="fallback")[1] == ["a", "a"]


@pytest.mark.parametrize("text", ["my pin is 4821", "4 8 2 1", "٤٨٢١", "ann@example.com"])
def test_the_time_of_a_reply_cannot_confirm_a_number_or_an_address(text):
    assert through_a_cache([[text], [text]], size=9)[1] == [text, text]


def test_a_repeated_text_is_read_once_but_counted_and_captured_each_time(tmp_path):
    with serving("--capture", str(tmp_path)) as served:
        first = served.read(HARD).json()
        assert served.read(HARD).json() == first
        scored = served.read(EASY, HARD, scores=True).json()
        assert served.read(EASY, HARD, scores=True, capture=False).json() == scored
        assert first["capture"]
        assert served.metric("keras_skim_batch_texts_sum") == 2
        assert served.metric("keras_skim_cache_hits_total") == 4
        assert served.metric("keras_skim_answers_total") == 6
        assert served.metric("keras_skim_captured_texts_total", outcome="declined") == 2
    kept = "".join(path.read_text() for path in tmp_path.iterdir())
    assert (kept.count(HARD), kept.count(EASY)) == (3, 1)
