"""Train model2vec's classifier with its default settings, in the rivals' environment.

    python benchmarks/rivals/run_model2vec.py RUNS

Each encoder is distilled once. Finished sets are skipped, so an interrupted run resumes.
"""

import argparse
import time
from pathlib import Path

import torch
from model2vec import StaticModel
from model2vec.distill import distill_from_model
from model2vec.inference import StaticModelPipeline
from model2vec.train import StaticModelForClassification
from runs import SmallSet, size_of, small_sets, write
from transformers import AutoModel, AutoTokenizer


def distilled(data: SmallSet, runs: Path) -> StaticModel:
    """Return the static model of a set's encoder."""
    folder = runs / "distilled" / data.encoder.split("/")[1]
    if not (kept := folder.with_suffix(".json")).exists():
        encoder = AutoModel.from_pretrained(data.encoder, revision=data.revision)
        tokenizer = AutoTokenizer.from_pretrained(data.encoder, revision=data.revision)
        started = time.process_time()
        encoder.encoder.forward = torch.autocast("cpu")(encoder.encoder.forward)  # bfloat16
        distill_from_model(encoder, tokenizer).save_pretrained(folder)
        write(kept, {"seconds": time.process_time() - started})
    return StaticModel.from_pretrained(folder)


def train(data: SmallSet, static: StaticModel, folder: Path) -> dict[str, float]:
    """Train and save one classifier, and return its figures."""
    started = time.process_time()
    classifier = StaticModelForClassification.from_static_model(model=static)
    classifier.fit(data.train["text"], data.train["label"])
    seconds = time.process_time() - started
    classifier.to_pipeline().save_pretrained(str(folder))
    answers = StaticModelPipeline.from_pretrained(folder).predict(data.test["text"])
    return {"accuracy": data.accuracy(answers), "bytes": size_of(folder), "seconds": seconds}


def main() -> None:
    """Train on each set that has no result yet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--sets", nargs="+")
    given = parser.parse_args()
    torch.set_num_threads(1)
    for data in small_sets(given.runs, given.sets):
        folder = given.runs / "model2vec" / data.name
        if not (kept := folder.with_suffix(".json")).exists():
            write(kept, train(data, distilled(data, given.runs), folder))


if __name__ == "__main__":
    main()
