"""A whole training run: train, export, set the threshold, measure."""

from dataclasses import replace

from keras_skim.backend import keras, tf
from keras_skim.data.sampling import distinct
from keras_skim.evaluation.result import Evaluation
from keras_skim.options import Options
from keras_skim.policy.calibration import Rule, calibrate
from keras_skim.policy.chain import with_llm_stage
from keras_skim.policy.fitting import reject_warnings, with_fitted_policy
from keras_skim.policy.rules import NoSample
from keras_skim.readers.cached import CachedReader
from keras_skim.runtime.cascade import Cascade
from keras_skim.terminal import note
from keras_skim.training.export import export
from keras_skim.training.measuring import measured
from keras_skim.training.paper_recipe import paper_recipe
from keras_skim.training.prepare.encoder import Encoder
from keras_skim.training.prepare.plan import Plan
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.recipe import default_recipe
from keras_skim.training.settings import DEFAULT_VECTORS


def seed_everything(seed: int) -> None:
    """Make what follows repeatable."""
    keras.utils.set_random_seed(seed)
    tf.config.experimental.enable_op_determinism()


def train_cascade(plan: Plan, options: Options) -> tuple[Cascade, Evaluation]:
    """Return a cascade that holds its folder's files but the report, and its figures."""
    data, encoder = plan.data, Encoder(plan.encoder) if plan.encoder else None
    seed_everything(options.seed)
    vectors = plan.encoder.name if plan.encoder else DEFAULT_VECTORS[options.recipe]
    options = replace(options, vectors=options.vectors or vectors)
    vocabulary = Vocabulary(
        [*data.sentences(), *data.unlabelled, *data.descriptions_only()],
        encoder or str(options.vectors),
    )
    if options.recipe == "paper":
        trained = paper_recipe(data, vocabulary, options)
        held = trained.outcomes(data.valid, data)
    else:
        trained, held = default_recipe(plan, encoder, vocabulary, options)

    held = with_fitted_policy(
        held, data.answers, options, data.origin != "user", len(data.must_pass)
    )
    promise = trained.outcomes(distinct(data.promise), data) if data.promise else None
    if isinstance(behind := plan.external.get("behind_reader"), CachedReader) and behind.llm:
        trained = trained._replace(reader=trained.reader.before(behind.llm))
        held = with_llm_stage(plan.with_llm_answers(held), options.model_labelled)
        promise = promise and plan.with_llm_answers(promise)
    rule = Rule(NoSample()) if data.origin == "made up" else Rule.of(options)
    calibration = calibrate(rule, data.answers, held, promise)

    note("Exporting the files, and checking that they answer as the trained models do")
    cascade = export(trained, held, calibration, plan, options)
    held = held.under(calibration.policy)
    warnings = [*calibration.shortfalls, *reject_warnings(held, data.answers)]
    return measured(cascade, trained, held, plan, warnings)
