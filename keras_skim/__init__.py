"""Skim easy texts on the device, and read the hard ones properly.

`fit` trains a `Cascade`, and `Cascade.load` opens one. The Keras builders and layers are in
`keras_skim.models`. Each is imported when first used, so that commands start quickly.
"""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

from keras_skim.errors import ServerRefusedError, SkimError

if TYPE_CHECKING:
    from keras_skim.api import fit, read_data
    from keras_skim.data.rows import DataSet, Rows
    from keras_skim.data.sampling import hold_out
    from keras_skim.estimator import SkimClassifier
    from keras_skim.evaluation.result import Evaluation
    from keras_skim.runtime.cascade import Cascade
    from keras_skim.runtime.results import Result

__all__ = [
    "Cascade",
    "DataSet",
    "Evaluation",
    "Result",
    "Rows",
    "ServerRefusedError",
    "SkimClassifier",
    "SkimError",
    "fit",
    "hold_out",
    "read_data",
]
_HOMES = {
    "Cascade": "runtime.cascade",
    "Evaluation": "evaluation.result",
    "Result": "runtime.results",
    "fit": "api",
    "read_data": "api",
    "DataSet": "data.rows",
    "Rows": "data.rows",
    "hold_out": "data.sampling",
    "SkimClassifier": "estimator",
}

# Colab's requests warns about any recent chardet, though it works with them.
warnings.filterwarnings("ignore", r"urllib3 \(.*\) or chardet .* supported version")


def __getattr__(name: str) -> Any:
    if name == "models":
        return import_module("keras_skim.models")
    if name not in _HOMES:
        raise AttributeError(f"module 'keras_skim' has no attribute {name!r}")
    return getattr(import_module(f"keras_skim.{_HOMES[name]}"), name)
