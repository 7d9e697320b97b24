"""Train SetFit with its default settings, within a limit of CPU time, in the rivals' environment.

    python benchmarks/rivals/run_setfit.py RUNS [--limit SECONDS] [--sets SET...]

Finished sets are skipped, so an interrupted run resumes.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from runs import SETFIT_LIMIT, SmallSet, size_of, small_sets, write
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from transformers import TrainerCallback


class TimeLimit(TrainerCallback):
    """Run SetFit's linear warm-up and decay by the CPU clock, so that both end within the limit."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.started = seconds, 0.0

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        """Start the clock."""
        self.started = time.process_time()

    def on_step_begin(self, args: Any, state: Any, control: Any, optimizer: Any, **_: Any) -> None:
        """Set this step's learning rate, and make it the last step if the time is up."""
        done = max((time.process_time() - self.started) / self.seconds, state.epoch)
        share = np.interp(done, [0, args.warmup_proportion, 1], [0, 1, 0])
        for group in optimizer.param_groups:
            group["lr"] = float(share * args.body_embedding_learning_rate)
        control.should_training_stop = done >= 1


def train(data: SmallSet, limit: float, folder: Path) -> dict[str, float]:
    """Train and save one model, and return its figures."""
    model = SetFitModel.from_pretrained(data.encoder, revision=data.revision)
    texts, labels = data.prefixed(data.train["text"]), data.train["label"]
    started = time.process_time()
    settings = TrainingArguments(
        str(folder), save_strategy="no", report_to="none", show_progress_bar=False
    )
    rows = Dataset.from_dict({"text": texts, "label": labels})
    trainer = Trainer(model, settings, rows, callbacks=[TimeLimit(limit)])
    # bfloat16 more than doubles the steps that fit in the limit. The weights stay float32.
    model.model_body.forward = torch.autocast("cpu")(model.model_body.forward)
    trainer.train_embeddings(texts, labels)
    del model.model_body.forward
    trainer.train_classifier(texts, labels)
    seconds = time.process_time() - started
    model.save_pretrained(folder)

    # The default head underfits an encoder that was tuned only briefly, so a second head shows
    # what the tuning itself is worth. Its C is the middle of those that "Encoder + LR" tries.
    states = model.encode(data.prefixed(data.test["text"]))
    scaled = make_pipeline(StandardScaler(), LogisticRegression(C=0.03, max_iter=500))
    scaled.fit(model.encode(texts), labels)
    return {
        "accuracy": data.accuracy(model.model_head.predict(states)),
        "scaled_head": data.accuracy(scaled.predict(states)),
        "bytes": size_of(folder),
        "seconds": seconds,
        "steps": trainer.st_trainer.state.global_step,
        "default_steps": trainer.st_trainer.state.max_steps,
    }


def main() -> None:
    """Train on each set that has no result yet."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--limit", type=int, default=SETFIT_LIMIT, help="In CPU seconds.")
    parser.add_argument("--sets", nargs="+")
    given = parser.parse_args()
    torch.set_num_threads(1)
    for data in small_sets(given.runs, given.sets):
        folder = given.runs / f"setfit-{given.limit}" / data.name
        if not (kept := folder.with_suffix(".json")).exists():
            write(kept, train(data, given.limit, folder))


if __name__ == "__main__":
    main()
