"""Character n-grams, which let an inflected or mistyped word count as its relatives do."""

NGRAM_SIZES = (4,)  # The skim model's. More sizes gained nothing on validation rows.
BOUNDARY = "_"  # Stands before and after a word. No word of several letters can hold it.


def ngrams_of(word: str, sizes: tuple[int, ...] = NGRAM_SIZES) -> list[str]:
    """Return a folded word's n-grams. A word of one character has none."""
    marked = BOUNDARY + word + BOUNDARY if len(word) > 1 else ""
    return [marked[start : start + n] for n in sizes for start in range(len(marked) - n + 1)]
