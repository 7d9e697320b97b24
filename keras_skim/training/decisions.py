"""What a run decides once its models are trained: the policy, and then the threshold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from keras_skim.data.rows import Rows
from keras_skim.data.splits import Splits
from keras_skim.metrics.tradeoff import ESCALATE_EVERYTHING
from keras_skim.options import DEFAULT_REJECT, Options, spelled_targets
from keras_skim.policy.answers import Policy, Weights
from keras_skim.policy.familiarity import Familiarity
from keras_skim.policy.offsets import with_default_offsets
from keras_skim.policy.outcomes import HeldOut, Outcomes
from keras_skim.policy.targets import with_targets
from keras_skim.policy.temperature import fit_weights
from keras_skim.runtime.calibration import (
    at_default_point,
    at_promise,
    at_share,
    at_threshold,
    with_policy,
)
from keras_skim.runtime.cascade import Cascade

# With no unknown label nothing is lost to being unfamiliar, but each such text is a request.
_UNFAMILIAR_SHARE = 0.02


def first_policy(held: HeldOut, data: Splits, options: Options, head: bool) -> Policy:
    """Fit the weights of an escalated answer, and then both models' familiarity."""
    paper, unknown = options.recipe == "paper", data.unknown is not None
    policy = Policy(
        multilabel=data.train.multilabel,
        unknown=unknown,
        learned_unknown=data.unknown in data.labels,
        head=head,
        escalates_unfamiliar=unknown or not paper,
        reject=(options.reject or DEFAULT_REJECT) if unknown else _UNFAMILIAR_SHARE,
    )
    skim, reader = (policy.ordinary(model.probabilities)[0] for model in (held.skim, held.reader))
    labels = skim.shape[1]
    ordinary = ~policy.task.flags(held.truth, len(data.labels))[:, labels:].any(1)
    truth = held.truth[ordinary][:, :labels] if policy.multilabel else held.truth[ordinary]
    weights, _ = fit_weights([z[ordinary] for z in ([reader] if paper else [skim, reader])], truth)
    policy = replace(policy, weights=Weights(*(round(w, 4) for w in [0.0, *weights][-2:])))

    signals = policy.skim_signals(held.skim)
    of_skim = Familiarity.fit(signals[ordinary], labels, policy.reject, of_skim=True)
    signals = policy.reader_signals(skim, of_skim.logits(signals), held.reader)
    of_reader = Familiarity.fit(signals[ordinary], labels, policy.reject, of_skim=False)
    return replace(policy, skim_familiarity=of_skim, reader_familiarity=of_reader)


def decided(
    cascade: Cascade,
    outcomes_of: Callable[[Cascade, Rows], Outcomes],
    data: Splits,
    threshold_rows: Rows,
    options: Options,
) -> Cascade:
    """Set the offsets and the threshold. Given no rows, `outcomes_of` answers out of fold."""
    outcomes, policy = outcomes_of(cascade, data.valid), cascade.policy
    # A decision head knows nothing of offsets, so it gives way to them unless it was asked for.
    keep_head = options.recipe == "paper" or options.gate == "decision"
    if policy.multilabel or not (keep_head or data.model_labelled):
        policy = with_default_offsets(outcomes)
        policy = replace(
            policy, head=policy.head and (keep_head or not np.any(policy.skim_offsets))
        )
    if options.targets:
        targets = spelled_targets(options.targets, cascade.labels, policy.unknown)
        policy = with_targets(outcomes.under(policy), targets, cascade.labels)
    cascade = with_policy(cascade, policy)

    if not data.sampled:
        return at_threshold(cascade, ESCALATE_EVERYTHING, {"no_sample": True})
    if options.max_loss is not None:
        return at_promise(cascade, data.promise, options.max_loss)
    trade_off = outcomes_of(cascade, threshold_rows if policy.head else data.valid).trade_off
    if options.escalate is not None:
        cascade = at_share(cascade, trade_off.gate, options.escalate)
    else:
        cascade = at_default_point(cascade, trade_off)
    rule = cascade.info.threshold_rule | ({} if data.valid else {"out_of_fold": True})
    return cascade.changed(info=replace(cascade.info, threshold_rule=rule))
