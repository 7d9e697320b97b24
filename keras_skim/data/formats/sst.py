"""The Stanford Sentiment Treebank (Socher et al. 2013), as binary sentences and phrases."""

import re
import zipfile
from collections.abc import Iterator
from itertools import accumulate

from keras_skim.data.cleaning import join_parts
from keras_skim.data.limits import MAX_TREE_DEPTH, MAX_TREE_NODES
from keras_skim.data.rows import DataSet, Origin, Rows
from keras_skim.errors import SkimError
from keras_skim.pretrained.download import Download, fetch

SST = Download(
    "https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip",
    "5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc",
    "0.8 MB",
    "pass a folder that holds its train.txt, dev.txt and test.txt in place of 'sst'",
)
_LABELS = {"0": "negative", "1": "negative", "3": "positive", "4": "positive"}  # 2 is neutral
# A leaf, the start of an inner node, the end of one, or anything else. A leaf may hold a space.
_NODE = re.compile(r"\(([0-4]) ([^()]+)\)|\(([0-4]) |(\))|\S")
_SPELLINGS = {"-LRB-": "(", "-RRB-": ")", "``": "\u201c", "''": "\u201d", "`": "\u2018"}
_SPACE_TOO_MANY = re.compile(
    r" (?=(?:n't|'(?:s|re|ve|ll|d|m)?|[,.;:?!%)\u201d]+)(?: |$))|(?<=[($\u201c\u2018]) ",
    re.IGNORECASE,
)
_STRAIGHT = str.maketrans("\u201c\u201d\u2018\xa0", '""\' ')


def download_sst() -> DataSet:
    """Fetch and read the treebank."""
    with zipfile.ZipFile(fetch(SST)) as archive:
        parts = {"train": "train.txt", "valid": "dev.txt", "test": "test.txt"}
        read = {
            part: read_trees(archive.read(f"trees/{name}").decode(), name)
            for part, name in parts.items()
        }
    return join_parts(read)


def looks_like_trees(content: str) -> bool:
    """Tell whether a file's content starts as a sentiment tree does."""
    first = content.lstrip().split("\n", 2)[:2]
    if not re.match(r"\([0-4] ", first[0]):
        return False
    if any(map(_too_large, first)):
        return True
    return bool(_nodes(first[0])) and any(len(_nodes(line)) > 1 for line in first)


def sentences(content: str, name: str) -> list[str]:
    """Return every tree's sentence, the neutral ones too."""
    return [as_typed(nodes[-1][1]) for _, nodes in _trees(content, name)]


def read_trees(content: str, name: str) -> DataSet:
    """Read one tree a line. Neutral sentences are skipped, but their phrases are kept."""
    texts, labels, origins, phrases, neutral = [], [], [], {}, 0
    for number, nodes in _trees(content, name):
        labelled = [(as_typed(words), _LABELS[grade]) for grade, words in nodes if grade != "2"]
        grade, words = nodes[-1]
        sentence = as_typed(words)
        phrases[sentence] = Rows([t for t, _ in labelled], [label for _, label in labelled])
        if grade == "2":
            neutral += 1
        else:
            texts.append(sentence)
            labels.append(_LABELS[grade])
            origins.append(Origin(name, number))
    notes = (f"{name}: sentiment trees, with grades 0 and 1 as negative and 3 and 4 as positive.",)
    return DataSet(
        Rows(texts, labels, origins),
        phrases=phrases,
        skipped={"neutral": neutral} if neutral else {},
        notes=notes,
    )


def as_typed(words: list[str]) -> str:
    """Undo the treebank's tokenization: `does n't` becomes `doesn't`, and `-LRB-` a bracket."""
    text = " ".join(_SPELLINGS.get(word, word) for word in words).replace("\\", "")
    return _SPACE_TOO_MANY.sub("", text).translate(_STRAIGHT)


def _trees(content: str, name: str) -> Iterator[tuple[int, list[tuple[str, list[str]]]]]:
    for number, line in enumerate(content.split("\n"), 1):
        if _too_large(line):
            raise SkimError(
                f"The tree on line {number} of {name} is over the limit of {MAX_TREE_DEPTH} levels "
                f"or {MAX_TREE_NODES:,} nodes. Give each sentence a tree of its own."
            )
        if nodes := _nodes(line):
            yield number, nodes
        elif line.strip():
            raise SkimError(
                f"Line {number} of {name} is not a whole sentiment tree. Mend or remove it."
            )


def _too_large(line: str) -> bool:
    """Every node spells out its phrase, so a tree costs its depth times its words."""
    if (nodes := line.count("(")) <= MAX_TREE_DEPTH or nodes > MAX_TREE_NODES:
        return nodes > MAX_TREE_NODES
    steps = (1 if bracket == "(" else -1 for bracket in re.findall("[()]", line))
    return max(accumulate(steps)) > MAX_TREE_DEPTH


def _nodes(line: str) -> list[tuple[str, list[str]]]:
    """Return each node's grade and words, the root last, or nothing if the line is no tree."""
    closed: list[tuple[str, list[str]]] = []
    opened: list[tuple[str, list[str]]] = []
    for leaf, word, inner, end in _NODE.findall(line):
        if closed and not opened:  # Something follows the root.
            return []
        if inner:
            opened.append((inner, []))
            continue
        if not leaf and not (end and opened):
            return []
        closed.append((leaf, [word]) if leaf else opened.pop())
        if opened:
            opened[-1][1].extend(closed[-1][1])
    return [] if opened else closed
