"""The default recipe. `prepare` has split the rows already, by folds or with one holdout."""

from keras_skim.data.sampling import hold_out
from keras_skim.models import add_gate
from keras_skim.options import Options
from keras_skim.policy.outcomes import Outcomes
from keras_skim.training import settings
from keras_skim.training.distill.lessons import skim_lessons
from keras_skim.training.distill.synthetic import synthetic_texts
from keras_skim.training.prepare.encoder import Encoder
from keras_skim.training.prepare.plan import Plan
from keras_skim.training.prepare.vocabulary import Vocabulary
from keras_skim.training.reader.fitting import fit_reader
from keras_skim.training.skim.fitting import fit_skim
from keras_skim.training.skim.gate import Pair, train_head
from keras_skim.training.trained import Trained


def default_recipe(
    plan: Plan, encoder: Encoder | None, vocabulary: Vocabulary, options: Options
) -> tuple[Trained, Outcomes]:
    """Return the two models, and their scores on rows that they did not learn from."""
    data = plan.data
    reader, reader_scores, teachers = fit_reader(plan, encoder, vocabulary, options)

    synthetic = synthetic_texts(plan, reader_scores, vocabulary, options) if teachers else {}
    examples = skim_lessons(teachers, synthetic, vocabulary, data, options.seed)

    skim, typicality, skim_scores = fit_skim(examples, vocabulary, data, options)
    written = sum(map(len, synthetic.values()))
    trained = Trained(add_gate(skim, task=data.task), typicality, reader, bool(teachers), written)
    if options.gate != "decision":
        rows, _ = data.answered()
        return trained, Outcomes(rows.texts, rows.truth(data.labels), skim_scores, reader_scores)

    # A decision head learns from half of the validation rows. The other half sets the threshold.
    own, rest = hold_out(data.valid, len(data.valid) / 2, options.seed)
    head = train_head(
        Pair(skim, reader.reader, data), own, own, settings.DEFAULT_GATE, options.seed
    )
    trained = trained._replace(skim=add_gate(skim, head, task=data.task))
    return trained, trained.outcomes(rest or own, data)
