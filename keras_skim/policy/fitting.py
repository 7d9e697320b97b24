"""Fitting a new model's policy on rows that its two models did not learn from."""

from dataclasses import replace

import numpy as np

from keras_skim.options import DEFAULT_REJECT, Options
from keras_skim.policy.familiarity import UNFAMILIAR, Familiarity
from keras_skim.policy.outcomes import Outcomes
from keras_skim.policy.policy import Policy, Weights
from keras_skim.policy.task import task_of
from keras_skim.policy.temperature import fit_weights

# With no unknown label nothing is lost to being unfamiliar, but each such text is a request.
_UNFAMILIAR_SHARE = 0.02
_MOST_TIMES_DEFAULT = 2


def with_fitted_policy(
    held: Outcomes,
    labels: list[str],
    options: Options,
    model_labelled: bool = False,
    must_pass: int = 0,
) -> Outcomes:
    """Fit an escalated answer's weights, both models' familiarity, and the default offsets.

    Args:
        held: The held-out rows, with both models' scores and any decision head's gates.
        labels: The labels of the finished model, which end with any unknown label.
        options: Those of the training run.
        model_labelled: A model made the rows' labels, so their frequencies are not to be trusted.
        must_pass: How many phrases the skim file will answer from a table.
    """
    paper, unknown = options.recipe == "paper", options.unknown is not None
    policy = Policy(
        multilabel=task_of(held.truth).multilabel,
        unknown=unknown,
        learned_unknown=unknown and held.skim.probabilities.shape[1] == len(labels),
        head=held.given_gate is not None,
        escalates_unfamiliar=unknown or not paper,
        reject=(options.reject or DEFAULT_REJECT) if unknown else _UNFAMILIAR_SHARE,
        must_pass=must_pass,
    )
    held = replace(held, policy=policy)
    ordinary, count = held.ordinary, held.logits.shape[1]

    # The paper's escalated answer is the reader's alone.
    models = [held.logits, policy.ordinary_logits(held.reader)][paper:]
    truth = policy.task.truth(held.flags[ordinary, :count])
    weights, _ = fit_weights([logits[ordinary] for logits in models], truth)
    policy = replace(policy, weights=Weights(*(round(w, 4) for w in [0.0, *weights][-2:])))

    # A --reject that the user gave is a limit. The default may yield to rows of the unknown label.
    most = policy.reject * (_MOST_TIMES_DEFAULT if options.reject is None else 1)
    signals = policy.skim_signals(held.skim)
    of_skim = Familiarity.fit(signals[ordinary], count, policy.reject, of_skim=True)
    of_skim = of_skim.with_raised_cutoff(signals, ordinary, most)
    signals = policy.reader_signals(held.logits, of_skim.logits(signals), held.reader)
    of_reader = Familiarity.fit(signals[ordinary], count, policy.reject, of_skim=False)
    of_reader = of_reader.with_raised_cutoff(signals, ordinary, most)
    policy = replace(policy, skim_familiarity=of_skim, reader_familiarity=of_reader)

    # A decision head knows nothing of offsets, so it gives way to them unless it was asked for.
    keep_head = paper or options.gate == "decision"
    if policy.task.needs_offsets or not (keep_head or model_labelled):
        policy = with_default_offsets(held.under(policy))
        policy = replace(
            policy, head=policy.head and (keep_head or not np.any(policy.skim_offsets))
        )
    return held.under(policy)


def with_default_offsets(outcomes: Outcomes) -> Policy:
    """Return the outcomes' policy with the offsets that keep its rare labels from being missed."""
    policy, ordinary = outcomes.policy, outcomes.ordinary
    truth = outcomes.flags[ordinary, : outcomes.logits.shape[1]]
    models = [logits[ordinary] for logits in (outcomes.logits, outcomes.combined)]
    offsets = policy.task.default_offsets(models, truth)
    skim, reader = ([round(float(x), 4) for x in part if part.any()] for part in offsets)
    return replace(policy, skim_offsets=skim, reader_offsets=reader, default_offsets=[skim, reader])


def reject_warnings(held: Outcomes, labels: list[str]) -> list[str]:
    """Say so, and why, if the unknown label takes more held-out rows than `--reject` allows."""
    policy, ordinary = held.policy, held.ordinary
    if not (policy.unknown and policy.skim_familiarity):
        return []
    models = [each.familiarity[ordinary] < UNFAMILIAR for each in (held.kept, held.escalated)]
    if (lost := max(models, key=np.sum)).mean() <= policy.reject:
        return []
    wordless = policy.skim_familiarity.below_guard(policy.skim_signals(held.skim))[ordinary]
    why = (
        "have almost no word that the other rows or the vocabulary have, as with slang or a second "
        "language. Add more rows like them."
        if wordless[lost].mean() > 0.5 or not policy.learned_unknown
        else f"look like the rows of {labels[-1]!r}, as rows that were chosen for being hard do. "
        "Ordinary traffic then loses fewer. Pass --reject to make the share a limit."
    )
    return [
        f"--reject {policy.reject:g} is missed: {lost.mean():.0%} of the valid held-out texts are "
        f"answered {labels[-1]!r}. Most of them {why}"
    ]
