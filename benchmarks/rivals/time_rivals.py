"""Time the saved SetFit and model2vec models on one thread, in the rivals' environment.

python benchmarks/rivals/time_rivals.py RUNS
"""

import argparse
from pathlib import Path

import torch
from model2vec.inference import StaticModelPipeline
from runs import SETFIT_LIMIT, Predict, SmallSet, write_times
from setfit import SetFitModel


def main() -> None:
    """Write each rival's time a text."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    runs = parser.parse_args().runs
    torch.set_num_threads(1)

    def models(data: SmallSet) -> dict[str, Predict]:
        setfit = SetFitModel.from_pretrained(str(runs / f"setfit-{SETFIT_LIMIT}" / data.name))
        return {
            "setfit": lambda texts: setfit.predict(data.prefixed(texts), show_progress_bar=False),
            "model2vec": StaticModelPipeline.from_pretrained(
                runs / "model2vec" / data.name
            ).predict,
        }

    write_times(runs, models)


if __name__ == "__main__":
    main()
