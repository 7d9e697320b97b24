package kerasskim

/** Which model answered. */
enum class Source {
    SKIM,
    READER,

    /** The skim model, because the gate fired and the reader could not answer. */
    FALLBACK,
}

/**
 * One text's answer.
 *
 * @property label With several labels a text, the likeliest that is chosen, or "" if none is.
 * @property confidence The label's score.
 * @property gate How hard the text looks, from 0 to 1.
 * @property gateFired Whether it is hard enough to escalate, even if there was no server to ask.
 * @property familiarity From 0 to 1. Under 0.5 the text is unlike the training texts. It is null
 *   for a model from before 0.4.0.
 * @property labels The chosen labels, likeliest first.
 */
data class Answer(
    val label: String,
    val confidence: Float,
    val gate: Float,
    val gateFired: Boolean,
    val source: Source,
    val familiarity: Float? = null,
    val labels: List<String> = listOf(label),
)

/**
 * A mistake in the app's set-up, which waiting will not mend: a wrong token, a server whose model
 * has other labels, or plain HTTP where Android forbids it.
 *
 * @property fallback The skim model's answer to the text, if any, for an app that carries on.
 */
class ServerRefusedException(override val message: String, val fallback: Answer? = null) :
    Exception(message)
