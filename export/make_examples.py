"""Train the two small models of `examples/`, and write their conformance cases.

python export/make_examples.py

Their rows come from templates. They are for testing a client, and of no other use.
"""

import random
from typing import Any

from refresh import HERE, write_model_and_cases

import keras_skim

COMPLAINTS = {
    "billing": ["I was charged twice", "the invoice is wrong", "my refund never came"],
    "login": ["I forgot my password", "the code never arrives", "my account is locked"],
    "speed": ["the app is slow", "pages take ages to load", "it freezes all the time"],
}
# With one wording, the rows that have no topic would be near-copies, and count as one text.
NO_TOPIC = ["I have a question", "I have an idea", "can I ask a question", "one more question"]
OPENINGS = ["", "Hello, ", "Sorry, but ", "Please help: ", "Since the update ", "Once again "]
ENDINGS = ["", ".", " today.", " on my phone.", " and I am tired of it!", ". Thank you.", "?"]
CASES = {
    "one topic": "Hello, I forgot my password today.",
    "two topics": "I was charged twice, and the app is slow.",
    "three topics": "The app is slow, and my account is locked, and the invoice is wrong.",
    "no topic": "Hello, I have a question. Thank you.",
    "in doubt": "Sorry, but my password is slow today.",
    "another subject": "Giraffes eat acacia leaves",
    "another script": "这部电影很好看",
    "random letters": "qzxv wkjq",
    "empty": "",
    "spaces": "  \t",
}


def rows(counts: list[int]) -> tuple[list[str], list[list[str]]]:
    """Make texts that each have one of these numbers of topics. One in twenty is mislabelled."""
    rng, made = random.Random(0), {}
    for _ in range(900):
        topics = rng.sample(sorted(COMPLAINTS), rng.choice(counts))
        said = ", and ".join(rng.choice(COMPLAINTS[topic]) for topic in topics)
        text = rng.choice(OPENINGS) + (said or rng.choice(NO_TOPIC)) + rng.choice(ENDINGS)
        made[text] = topics if rng.random() < 0.95 else rng.sample(sorted(COMPLAINTS), len(topics))
    return list(made), list(made.values())


def main() -> None:
    """Write `examples/unknown` and `examples/multilabel`."""
    options: dict[str, Any] = {"vectors": "none", "unknown": "other", "escalate": 0.3}
    texts, topics = rows([1])
    models = {
        "unknown": keras_skim.fit(texts, [only for (only,) in topics], **options),
        "multilabel": keras_skim.fit(*rows([0, 1, 1, 2, 2, 3]), **options),
    }
    for name, cascade in models.items():
        folder = HERE / "examples" / name
        write_model_and_cases(cascade, folder, CASES, folder / "conformance.json")


if __name__ == "__main__":
    main()
