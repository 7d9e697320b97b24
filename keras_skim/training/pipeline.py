"""A whole training run: train, export, set the threshold, measure."""

from collections.abc import Sequence
from dataclasses import replace

from keras_skim.backend import keras, tf
from keras_skim.conversion.check import check_skim, skim_outputs
from keras_skim.conversion.skim_file import round_tables
from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits, distinct
from keras_skim.evaluation.answer_key import AnswerKey
from keras_skim.evaluation.measure import measure
from keras_skim.evaluation.result import Evaluation
from keras_skim.options import Options
from keras_skim.policy.answers import Scores
from keras_skim.policy.calibration import Rule, calibrate
from keras_skim.policy.fitting import with_fitted_policy
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.rules import NoSample
from keras_skim.runtime.cascade import Cascade
from keras_skim.terminal import note
from keras_skim.training.export import export
from keras_skim.training.few_shot import few_shot_recipe
from keras_skim.training.label_errors import label_errors, out_of_fold_scores
from keras_skim.training.prepare.encoder import Encoder
from keras_skim.training.prepare.plan import External, Plan
from keras_skim.training.reader.builder import ReaderBuilder
from keras_skim.training.reader.trained import TrainedReader, external_reader
from keras_skim.training.recipe import Trained, default_recipe, paper_recipe
from keras_skim.training.settings import DEFAULT_VECTORS
from keras_skim.training.skim.typicality import Typicality
from keras_skim.training.skim.vocabulary import Vocabulary

_NO_SAMPLE = (
    "These texts were made up or captured, so the figures say little about what users type. Set "
    "the threshold on a sample of that, with calibrate's --max-loss 0.02 and --no-labels."
)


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
    builder = ReaderBuilder(encoder, vocabulary, data) if encoder else None
    external = _readers(plan.external, data, options)
    if options.recipe == "paper":
        trained = paper_recipe(data, vocabulary, options)
    elif builder and data.folded:
        trained = few_shot_recipe(data, vocabulary, options, external, builder)
    else:
        trained = default_recipe(data, vocabulary, options, external, builder)

    note("Exporting to int8, and comparing the files with Keras")
    texts = data.train.ordinary(data.unknown).texts + data.descriptions_only()
    typicality = Typicality.fit(vocabulary, trained.skim.get_layer("tokenizer"), texts)
    round_tables(trained.skim)
    held = trained.out_of_fold
    if held is None or data.valid:
        held = _outcomes(trained, typicality, trained.threshold_rows, data)
    held = with_fitted_policy(held, data.answers, options, data.model_labelled)
    promise = _outcomes(trained, typicality, distinct(data.promise), data) if data.promise else None
    rule = Rule.of(options) if data.sampled else Rule(NoSample())
    calibration = calibrate(rule, data.answers, held, promise)
    cascade = export(trained, typicality, held, calibration, data, options)

    texts = (data.test or data.train).texts
    agreement = {
        "skim": check_skim(trained.skim, typicality.of, cascade.policy, cascade.skim, texts),
        "reader": trained.reader.agreement,
    }
    same = {name: share for name, share in agreement.items() if share is not None}
    return _measured(cascade, trained, plan, options.seed, same, calibration.shortfalls)


def _measured(
    cascade: Cascade,
    trained: Trained,
    plan: Plan,
    seed: int,
    same_as_keras: dict[str, float],
    warnings: Sequence[str],
) -> tuple[Cascade, Evaluation]:
    """Return the cascade with its reader as shipped, and its figures."""
    data, task = plan.data, cascade.policy.task
    if data.test:
        note(f"Measuring the files on {len(data.test):,} test rows")
    folded = trained.out_of_fold and trained.out_of_fold.under(cascade.policy)
    outcomes = folded if folded and not data.test else cascade.outcomes(data.test)
    # Time the reader itself, not its cache.
    cascade = Cascade.from_files(cascade.files, trained.reader.shipped())
    by_teacher = data.model_labelled and not (data.test and data.true_test)
    extra, suspects = {"same_label_as_keras": same_as_keras}, None
    if data.test and folded and not data.model_labelled:
        curve = folded.trade_off.curve
        extra["out_of_fold_accuracy"] = {
            "skim": curve[0].item(),
            "reader": curve[-1].item(),
        }
    if source := plan.source:
        source = source.ordinary(data.unknown)
        labels = data.labels[: outcomes.logits.shape[1]]
        if folded:
            suspects = label_errors(
                source, data.train, task.probabilities(folded.combined), labels, task
            )
        else:
            scores = out_of_fold_scores(source, labels, task, seed)
            suspects = label_errors(source, source, scores, labels, task)
    made_up = by_teacher and not data.sampled
    return cascade, measure(
        cascade,
        AnswerKey(data.test or data.train, cascade.labels, task.multilabel),
        outcomes,
        notes=[*filter(None, [trained.reader.choice]), *data.notes],
        warnings=[*warnings, *[_NO_SAMPLE] * made_up],
        out_of_fold=not data.test,
        model_labelled=by_teacher,
        quote_texts=not made_up,
        label_errors=suspects,
        extra=extra,
    )


def _readers(external: External, data: Splits, options: Options) -> dict[str, TrainedReader]:
    """Prepare each of the user's models once, though it may be both the reader and the teacher."""
    models = {id(model): model for model in external.values()}
    readers = {key: external_reader(model, data, options.seed) for key, model in models.items()}
    return {role: readers[id(model)] for role, model in external.items()}


def _outcomes(trained: Trained, typicality: Typicality, rows: Rows, data: Splits) -> Outcomes:
    """Run both models, and any decision head, on rows that they did not learn from."""
    probabilities, gates = skim_outputs(trained.skim, rows.texts)
    ids = trained.skim.get_layer("tokenizer").tokenize(rows.texts)
    skim, read = Scores(probabilities, typicality.of(ids)), trained.reader.reader.assess(rows.texts)
    head = gates if isinstance(trained.skim.get_layer("gate"), keras.Model) else None
    return Outcomes(rows.texts, rows.truth(data.answers), skim, read, head)
