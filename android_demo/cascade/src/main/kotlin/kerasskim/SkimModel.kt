package kerasskim

import java.io.Closeable
import java.io.IOException
import java.nio.ByteBuffer
import java.nio.ByteOrder
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.boolean
import kotlinx.serialization.json.double
import kotlinx.serialization.json.int
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import okio.ByteString.Companion.toByteString

private const val FORMAT_VERSION = 2
private const val MAX_CHARS = 20_000
private const val DEFAULT_SECONDS = 2.0
private val LENGTHS = intArrayOf(32, 64, 128, 256, 512, 1024)

/** The first code points of a text, as many as the models read. */
internal fun codePoints(text: String): IntArray {
    val points = IntArray(minOf(text.length, MAX_CHARS))
    var index = 0
    var count = 0
    while (index < text.length && count < points.size) {
        points[count] = text.codePointAt(index)
        index += Character.charCount(points[count++])
    }
    return points.copyOf(count)
}

/** What a skim file says of itself, and its SHA-256 in hexadecimal. */
internal class ModelInfo(
    val id: String,
    val labels: List<String>,
    val multilabel: Boolean,
    val deadlineMillis: Long,
    val checksum: String,
)

/** An open `skim.tflite`. It is not safe from several threads. */
internal class SkimModel
private constructor(
    private val start: () -> SkimRuntime,
    private val anyLength: SkimRuntime,
    val info: ModelInfo,
) : Closeable {
    // Resizing an input takes longer than a sentence does, so each padded length has its runtime.
    private val byLength = arrayOfNulls<SkimRuntime>(LENGTHS.size)

    /** Returns the skim model's answer, and a score for each label. */
    fun skim(points: IntArray): Pair<Answer, FloatArray> {
        val size = LENGTHS.indexOfFirst { it >= points.size }
        val runtime = if (size < 0) anyLength else byLength[size] ?: start()
        if (size >= 0) byLength[size] = runtime
        val padded = if (size < 0) points else points.copyOf(LENGTHS[size])
        val outputs = runtime.run("serving_default", "text", padded)

        val scores = FloatArray(info.labels.size)
        outputs.getValue("scores").asFloatBuffer().get(scores)
        val best = scores.indices.maxBy { scores[it] }
        val chosen =
            outputs["chosen"]?.let { flags ->
                scores.indices.filter { flags.getInt(4 * it) > 0 }.sortedByDescending { scores[it] }
            } ?: listOf(best)
        val labels = chosen.map { info.labels[it] }
        return Answer(
            label = labels.firstOrNull().orEmpty(),
            confidence = if (chosen.isEmpty()) 1 - scores[best] else scores[chosen[0]],
            gate = outputs.getValue("gate").getFloat(0),
            gateFired = outputs.getValue("escalate").getInt(0) > 0,
            source = Source.SKIM,
            familiarity = outputs["familiarity"]?.getFloat(0),
            labels = labels,
        ) to scores
    }

    override fun close() {
        anyLength.close()
        byLength.forEach { it?.close() }
    }

    companion object {
        /** Opens a file and tries it on a text, or throws an [IOException] that says why not. */
        fun open(file: ByteArray, start: (ByteBuffer) -> SkimRuntime): SkimModel {
            val buffer = ByteBuffer.allocateDirect(file.size).order(ByteOrder.nativeOrder())
            buffer.duplicate().put(file)
            var opened: Closeable? = null
            try {
                val runtime = start(buffer).also { opened = it }
                val model = SkimModel({ start(buffer) }, runtime, describe(runtime, file))
                opened = model
                val scores = model.skim(codePoints("A text.")).second
                val whole = model.info.multilabel || scores.sum() in 0.99f..1.01f
                check(whole && scores.all { it in 0f..1.01f }) { "Its scores are no probabilities." }
                return model
            } catch (error: RuntimeException) {
                opened?.close()
                throw IOException("This is not a usable skim.tflite. ${error.message}", error)
            } catch (error: LinkageError) { // It is no Exception, so an app would not catch it.
                throw IOException("The runtime's native library is missing. ${error.message}", error)
            }
        }

        private fun describe(runtime: SkimRuntime, file: ByteArray): ModelInfo {
            val json = runtime.run("serving_info", "zero", intArrayOf(0)).getValue("json")
            val about = Json.parseToJsonElement(json.toByteString().utf8()).jsonObject
            val version = about.getValue("format_version").jsonPrimitive.int
            check(version <= FORMAT_VERSION) { "Its format version, $version, needs a newer app." }
            val seconds = about["deadline"]?.jsonPrimitive?.double ?: DEFAULT_SECONDS
            return ModelInfo(
                id = about.getValue("model_id").jsonPrimitive.content,
                labels = about.getValue("labels").jsonArray.map { it.jsonPrimitive.content },
                multilabel = about["multilabel"]?.jsonPrimitive?.boolean ?: false,
                deadlineMillis = (1_000 * seconds).toLong(),
                checksum = file.toByteString().sha256().hex(),
            )
        }
    }
}
