import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_skim import SkimError, models
from keras_skim.conversion.bilstm_file import convert_bilstm
from keras_skim.conversion.check import check_bilstm, check_skim
from keras_skim.conversion.skim_file import convert_skim
from keras_skim.policy.familiarity import Familiarity
from keras_skim.policy.policy import Policy
from keras_skim.readers import BiLSTMReader
from keras_skim.runtime.skim_file import SkimFile
from keras_skim.text import encode
from keras_skim.training.loop.adversarial import Adversarial
from keras_skim.training.loop.optimizer import FusedAdam

TEXTS = ["good", "", "not good , not bad", "bad " * 40, "zzz", "\0\ud800", "good bad"]
WORDS = ["good", "bad", "not", ","]
STATES = np.array([[[1, -2], [3, -4], [90, 90]], [[7, 7]] * 3], np.float32)
MASK = np.array([[True, True, False], [False] * 3])


def embedding(tokenizer, seed):
    keras.utils.set_random_seed(seed)
    vectors = np.random.default_rng(seed).normal(0, 4, (tokenizer.size, 6)).astype(np.float32)
    return models.ProjectedEmbedding.from_vectors(vectors, np.arange(tokenizer.size) % 2 > 0, 8)


def skim(seed=0, **options):
    tokenizer = models.Tokenizer(WORDS, pairs=[(5, 4)])
    return models.build_skim(tokenizer, embedding(tokenizer, seed), 3, hidden=16, **options)


def reader(pooling="mean+max"):
    tokenizer = models.Tokenizer(WORDS)
    return models.build_reader(tokenizer, embedding(tokenizer, 0), 3, pooling, units=8, hidden=16)


def exported_bilstm(model):
    return BiLSTMReader(convert_bilstm(model), ["a", "b", "c"])


def exported_skim(model):
    """Return the file, with the typicality and the policy under which every text is familiar."""
    policy = Policy(
        skim_familiarity=Familiarity([0] * 4, 5, [-1, -1], [0, 0]),
        head=isinstance(model.get_layer("gate"), keras.Model),
    )
    weights = np.zeros((model.get_layer("tokenizer").size, 2), np.int8)
    file = SkimFile(convert_skim(model, weights, policy, 2, {"labels": ["é", "b", "c"]}))
    return lambda ids: np.zeros((len(ids), 2)), policy, file


def reloaded(model, tmp_path):
    model.save(tmp_path / "model.keras")
    return keras.saving.load_model(tmp_path / "model.keras")


def attended(scores):
    return np.exp(scores) / np.exp(scores).sum() @ STATES[0, :2]


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ("last", [3, -2]),
        ("mean", [2, -3]),
        ("max", [3, -2]),
        ("mean+max", [2, -3, 3, -2]),
        ("attention", attended(np.array([1 - 0.5, 3 - 1]))),
        ("max-attention", attended(np.array([7 / 5**0.5, 17 / 5]))),
    ],
)
def test_a_pooling_follows_its_formula_on_the_unmasked_steps_only(pooling, expected):
    layer = models.POOLINGS[pooling]()
    layer.build(STATES.shape)
    if pooling == "attention":
        layer.query.assign([1, 0.25])
    pooled = layer(STATES, mask=MASK).numpy()
    assert pooled[0] == pytest.approx(expected, abs=1e-5)
    assert not pooled[1].any()


@pytest.mark.parametrize("pooling", models.POOLINGS)
def test_a_reader_ignores_padding_and_survives_saving_and_export(pooling, tmp_path):
    model = reader(pooling)
    scores = keras.ops.softmax(model(encode(TEXTS))).numpy()
    assert np.ptp(scores[:, 0]) > 0.02
    alone = [keras.ops.softmax(model(encode([text])))[0] for text in TEXTS[:3]]
    assert np.array(alone) == pytest.approx(scores[:3], abs=1e-5)
    assert keras.ops.softmax(reloaded(model, tmp_path)(encode(TEXTS))).numpy() == pytest.approx(
        scores
    )

    exported = exported_bilstm(models.fold_embeddings(model))
    assert exported(TEXTS) == pytest.approx(scores, abs=0.003)
    assert np.vstack([exported([text]) for text in TEXTS]) == pytest.approx(
        exported(TEXTS), abs=1e-6
    )


def test_the_bilstms_quick_gradient_is_that_of_keras():
    layer = models.BiLSTM(5)
    vectors = tf.random.stateless_normal([3, 9, 4], [0, 0]) * 2
    mask = tf.sequence_mask([9, 4, 1])
    layer.build(vectors.shape)

    def loss_and_gradients(training):
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            pooled = models.MeanMaxPooling()(layer(vectors, mask, training=training), mask=mask)
            loss = tf.reduce_sum(pooled * tf.range(20.0))
        return [loss, *tape.gradient(loss, [vectors, *layer.trainable_variables])]

    for ours, theirs in zip(loss_and_gradients(True), loss_and_gradients(False), strict=True):
        assert theirs.numpy().any()
        assert ours.numpy() == pytest.approx(theirs.numpy(), abs=1e-4)


@pytest.mark.parametrize("gate", ["threshold", "head", "head on a frozen trunk"])
def test_a_gated_skim_model_survives_saving_and_export(gate, tmp_path):
    bag = models.fold_embeddings(skim(plain_average=gate == "head"))
    head = None if gate == "threshold" else models.build_decision_head(16)
    other = models.frozen_trunk(models.fold_embeddings(skim(seed=1)))
    model = models.add_gate(bag, head, other if "frozen" in gate else None)
    expected = reloaded(model, tmp_path)(encode(TEXTS))
    *_, exported = exported_skim(model)
    scores, _, _, gates, escalate, _ = exported(TEXTS)
    assert scores == pytest.approx(expected["scores"].numpy(), abs=0.02)
    assert gates == pytest.approx(expected["gate"].numpy()[:, 0], abs=0.02)
    assert not escalate.any()
    assert exported.info == {"labels": ["é", "b", "c"]}


def test_a_frozen_trunk_stays_fixed_while_its_skim_model_changes():
    bag = skim()
    trunk, ids = models.frozen_trunk(bag), np.array([[3, 4]])
    before = trunk(ids).numpy()
    assert before == pytest.approx(bag.get_layer("trunk")(ids).numpy())
    bag.set_weights([weight * 0 for weight in bag.get_weights()])
    assert before.any()
    assert trunk(ids).numpy() == pytest.approx(before)


def test_export_fails_when_a_file_disagrees_with_keras():
    first, second = (models.add_gate(models.fold_embeddings(skim(seed))) for seed in (0, 1))
    lstm = models.fold_embeddings(reader())
    skim_file, reader_file = exported_skim(first), exported_bilstm(lstm)
    assert check_skim(first, *skim_file, ["good", "bad"]) == 1
    assert check_bilstm(lstm, reader_file, ["good", "bad"]) == 1
    with pytest.raises(SkimError, match=r"skim\.tflite's scores differ"):
        check_skim(second, *skim_file, TEXTS)
    lstm.get_layer("logits").bias.assign([2, 0, 0])
    with pytest.raises(SkimError, match=r"reader\.tflite's scores differ"):
        check_bilstm(lstm, reader_file, TEXTS)


def test_a_step_moves_only_the_rows_in_use_and_never_the_vectors():
    layer = embedding(models.Tokenizer(WORDS), 0)
    vectors, optimizer = layer.vectors.numpy(), FusedAdam(0.1, 0.1, batch_size=1)

    def rows_moved_by(ids):
        before = layer.own.numpy()
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(layer(np.array([ids])))
        optimizer.apply(tape.gradient(loss, layer.trainable_variables), layer.trainable_variables)
        return np.flatnonzero((layer.own.numpy() != before).any(axis=1)).tolist()

    assert rows_moved_by([1, 1, 2, 0]) == [1]
    assert rows_moved_by([5]) == [3]
    assert (layer.vectors.numpy() == vectors).all()


def test_an_adversarial_step_descends_the_mean_of_the_plain_and_the_pushed_loss():
    ids = keras.Input((1,), dtype="int32")
    table = keras.layers.Embedding(2, 2, weights=[np.array([[0, 0], [3, 4]])], name="embedding")
    trainer = Adversarial(keras.Model(ids, table(ids)), strength=0.2)
    trainer.compile(keras.optimizers.SGD(0.1), keras.losses.MeanSquaredError())
    trainer.train_on_batch(np.array([[1]]), np.array([[[3.0, 0.0]]]))
    # The gradient is the error, (0, 4). A push of 0.2 * |(3, 4)| makes it (0, 5).
    assert table.get_weights()[0][1] == pytest.approx([3, 4 - 0.1 * 4.5])


def test_halves_tell_the_order_of_a_texts_two_parts_and_ignore_padding():
    vectors = np.array([[[1.0], [10.0], [2.0], [0.0], [9.0]]], np.float32)
    ids = np.array([[2, 7, 3, 0, 0]])  # A word, its pair, a word, and padding.
    pooled = models.BagPooling(first_pair=7)(vectors, ids)
    assert pooled.numpy()[0] == pytest.approx([11 / 3**0.5, 2 / 3**0.5, 10])
