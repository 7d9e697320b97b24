import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from keras_skim.data.formats.sst import as_typed
from keras_skim.models import Tokenizer, split_words
from keras_skim.models.lookup import PerfectHash
from keras_skim.models.splitting import LONGEST_WORD
from keras_skim.models.word_table import FIRST_WORD, UNKNOWN
from keras_skim.text import encode
from keras_skim.text.batching import length_batches
from keras_skim.text.characters import IGNORED, LETTER, SOLO, Folding, describe, fold_word
from keras_skim.text.encoding import MAX_CHARS, packed_batches
from keras_skim.text.look_alikes import look_alikes
from keras_skim.text.ngrams import ngrams_of

ANY_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("ab ab.\u0301\0"))
TOKENIZER = Tokenizer(["a", "ab", "b", ".", "run", "walk", "walker", "好"])
WITH_NGRAMS = Tokenizer(
    ["a", "walk"], ngrams=["_wal", "alke", "ing_", "kers", "ker_", "_er_", "ssss"]
)


def words(text):
    return next(split_words([text]))


def spelled(text):
    names = ["", "?", *TOKENIZER.words]
    return [names[i] for i in TOKENIZER.tokenize([text])[0]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It DOESN’T work!!", ["it", "doesn", "'", "t", "work", "!", "!"]),
        ("Café cafe\u0301 Việt", ["cafe", "cafe", "viet"]),
        ("ХОРОШО Ёлка", ["хорошо", "елка"]),
        ("İYİ ılık ILIK", ["iyi", "ilik", "ilik"]),
        ("ΟΔΟΣ οδός", ["οδοσ", "οδοσ"]),
        ("很好吃ok，ＡＢ", ["很", "好", "吃", "ok", ",", "ab"]),
        ("ดีมาก", ["ด", "ี", "ม", "า", "ก"]),
        ("बहुत अच्छा", ["बहुत", "अच्छा"]),
        ("love❤️it👍", ["love", "❤", "it", "👍"]),
        ("soft\u00adware a\u00a0b\0c\ud800d", ["software", "a", "b", "c", "d"]),
        (" \n\u200d", []),
        ("𝐖𝐈𝐍 a pri\u200bze ⓝⓞⓦ", ["win", "a", "prize", "now"]),
        ("\u3099\u1161a\u3099 ｶﾞ", ["a", "ガ"]),
    ],
)
def test_words_are_folded_and_split_in_any_script(text, expected):
    assert words(text) == expected


@given(ANY_TEXT)
def test_the_graph_splits_as_a_plain_loop_does(text):
    spaced = {IGNORED: "", LETTER: "{}", SOLO: " {} "}
    plain = "".join(spaced.get(kind, " ").format(char) for kind, char in map(describe, text))
    assert words(text) == [word[:LONGEST_WORD] for word in plain.split()]
    assert [fold_word(word) for word in words(text)] == words(text)


def test_composed_and_decomposed_accents_give_the_same_words():
    text = "".join(
        chr(c) for c in [*range(0xC0, 0x250), *range(0x400, 0x460), *range(0x1E00, 0x1F00)]
    )
    text = " ".join(c for c in text if c.isalpha())
    assert words(unicodedata.normalize("NFD", text)) == words(text)


def test_composed_and_decomposed_korean_and_japanese_give_the_same_words():
    text = "".join(map(chr, [*range(0xAC00, 0xD7A4), *range(0x3041, 0x3100)]))
    parts = [text[start : start + 2000] for start in range(0, len(text), 2000)]
    composed, decomposed = (
        [*split_words([unicodedata.normalize(form, p) for p in parts])] for form in ("NFC", "NFD")
    )
    assert decomposed == composed
    assert len(set(words("かがはばぱ가각간"))) == 8


def test_look_alikes_are_folded_only_from_scripts_that_the_data_is_not_written_in():
    def folded(text, training):
        return next(split_words([text], Folding(look_alikes=look_alikes(training))))

    assert folded("WІNNЕR Сlаim yοur", ["Where is my parcel?"]) == ["winner", "claim", "your"]
    assert folded("сор рос yοur", ["Где моя посылка?", "ok"]) == ["сор", "рос", "your"]
    assert folded("ποτό cаll", ["Πού είναι το δέμα;"]) == ["ποτο", "call"]


@given(st.lists(st.sampled_from(["walk", "er", "ing", "s", " ", "a", ".", "\u00ad", "好"])))
@example(["walk", "s" * 27, "ing", " ", "walk", "er"])  # The limit cuts the first word.
def test_only_unknown_words_get_their_ngrams_in_both_lookups(parts):
    text, tokenizer = "".join(parts), WITH_NGRAMS
    number = {ngram: n for n, ngram in enumerate(tokenizer.ngrams, tokenizer.first_ngram)}
    expected = sorted(
        (place, number[ngram])
        for place, word in enumerate(words(text), 1)
        for ngram in ngrams_of(word, (4,))
        if word not in tokenizer.words and ngram in number
    )
    (packed,) = packed_batches([text])
    for tokens in (tokenizer.packed_ids(packed), tokenizer.text_ids(encode([text])[0])):
        ids, places = (part.numpy().tolist() for part in tokens.ngrams)
        assert sorted(pair for pair in zip(places, ids, strict=True) if pair[1]) == expected
    alone = tokenizer.tokenize([text])[0].tolist()
    assert np.trim_zeros(tokenizer(encode(["walking", text])).numpy()[1], "b").tolist() == alone


def test_treebank_text_gets_the_words_of_typed_text():
    tree = "`` It 's -LRB- 1\\/2 -RRB- good , '' but does n't ` work ' ...".split(" ")  # noqa: SIM905
    assert words(as_typed(tree)) == words("“It’s (1/2) good,” but doesn't 'work'...")


def test_an_unknown_word_backs_off_to_its_longest_known_prefix_of_four_letters():
    assert spelled("walk walked walkers running run") == ["walk", "walk", "walker", "?", "run"]


def test_every_word_of_a_large_vocabulary_gets_its_own_id():
    rng = np.random.default_rng(0)
    vocabulary = {
        "".join(map(chr, rng.integers(97, 123, rng.integers(1, 12)))) for _ in range(9000)
    }
    tokenizer = Tokenizer(vocabulary)
    ids = np.concatenate(tokenizer.tokenize(tokenizer.words))
    assert ids.tolist() == list(range(FIRST_WORD, FIRST_WORD + len(vocabulary)))


@given(st.sets(st.integers(0, 2**31 - 1), max_size=60), st.integers(0, 2**31 - 1))
def test_the_hash_table_finds_its_keys_and_no_others(keys, other):
    ids = {key: number for number, key in enumerate(keys, 1)}
    found = PerfectHash(ids)(np.array([*keys, other], np.int32))
    assert found.numpy().tolist() == [*ids.values(), ids.get(other, 0)]


def test_pairs_stay_inside_their_text():
    a, b = FIRST_WORD, FIRST_WORD + 1
    tokenizer = Tokenizer(["a", "b"], pairs=[(a, b), (0, b)])
    assert [row.tolist() for row in tokenizer.tokenize(["a", "b", "a b"])] == [
        [a],
        [b, 5],
        [a, b, 4],
    ]


@given(st.lists(ANY_TEXT, min_size=1, max_size=5))
def test_the_layer_gives_each_text_the_ids_that_it_gets_alone(texts):
    for row, text in zip(TOKENIZER(encode(texts)).numpy(), texts, strict=True):
        assert np.trim_zeros(row, "b").tolist() == TOKENIZER.tokenize([text])[0].tolist()


def test_the_layer_itself_cuts_text_at_the_limit():
    points = np.array([[*map(ord, " " * (MAX_CHARS - 1) + "zb a")]], np.int32)
    assert TOKENIZER(points).numpy().tolist() == [[UNKNOWN]]


@given(st.lists(st.sampled_from(["walk", "er", "run", "a", " ", ".", "\u00ad", "x" * 40, "好"])))
@example(["好"] * 40)  # There are more words than a text of this length usually has room for.
@example(["\u00ad", "walk", "x" * 40, " ", " ", "a"])
def test_both_lookups_back_off_as_a_plain_loop_does(parts):
    text, known = "".join(parts), TOKENIZER.words
    prefixes = (
        [k for k in known if w == k or (len(k) > 3 and w.startswith(k))] for w in words(text)
    )
    assert spelled(text) == [max(found, key=len, default="?") for found in prefixes]
    (packed,) = packed_batches([text])
    single, exact = TOKENIZER.text_ids(encode([text])[0]), TOKENIZER.packed_ids(packed)
    assert np.trim_zeros(single.words.numpy()).tolist() == exact.words.numpy()[1:].tolist()


def test_texts_of_one_length_give_the_lookup_of_a_single_text_one_shape():
    texts = ["walk", "a walker . run ab", "unknown words b"]
    shapes = (TOKENIZER.text_ids(encode([t.ljust(32)])[0]).words.shape for t in texts)
    assert len(set(map(tuple, shapes))) == 1


@given(st.lists(st.integers(0, 99), min_size=1), st.integers(0, 3))
def test_batches_hold_each_row_once_within_their_limits(lengths, padding):
    batches = list(length_batches(lengths, rows=8, cells=400, padding=padding))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    for sizes in ([lengths[index] for index in batch] for batch in batches):
        assert len(sizes) <= 8
        assert len(sizes) * max(sizes) <= min(400, sum(sizes) + padding * max(sizes))
