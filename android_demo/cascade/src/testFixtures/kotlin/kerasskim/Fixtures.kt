package kerasskim

import java.io.Closeable
import java.io.File
import java.net.URI
import kotlin.test.assertEquals
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import okhttp3.mockwebserver.MockResponse
import okhttp3.mockwebserver.MockWebServer
import okio.Buffer
import okio.ByteString.Companion.toByteString
import org.junit.Rule
import org.junit.rules.Timeout

const val EASY = "A dull, witless mess."
const val HARD = "Some of it works, and some of it does not."

/** A deadline for a server that is expected to answer, which a busy machine does not reach. */
const val PATIENT_MILLIS = 60_000L

/** Fails a test that hangs, with the stack on which it was waiting. */
abstract class TimeLimited {
    @get:Rule val timeLimit: Timeout = Timeout.seconds(180)
}

val repository: File =
    generateSequence(File("").absoluteFile) { it.parentFile }
        .first { File(it, "export/sst").exists() }
val released = File(repository, "export/sst")
val skimFile: ByteArray = File(released, "skim.tflite").readBytes()

fun JsonElement.field(name: String): String = jsonObject.getValue(name).jsonPrimitive.content

fun JsonElement.list(name: String): List<JsonElement> = jsonObject.getValue(name).jsonArray

fun exported(path: String) = Json.parseToJsonElement(File(repository, "export/$path").readText())

val conformance = exported("conformance.json")

/** Each skim file of the repository, with its conformance cases. */
val conformances =
    listOf(skimFile to conformance) +
        listOf("examples/unknown", "examples/multilabel").map {
            File(repository, "export/$it/skim.tflite").readBytes() to exported("$it/conformance.json")
        }

fun assertConforms(case: JsonElement, answer: Answer, tolerance: Float) {
    val name = case.field("name")
    assertEquals(case.field("label"), answer.label, name)
    assertEquals(case.list("labels").map { it.jsonPrimitive.content }, answer.labels, name)
    assertEquals(case.field("escalate") == "1", answer.gateFired, name)
    assertEquals(case.field("gate").toFloat(), answer.gate, tolerance, name)
    assertEquals(case.field("familiarity").toFloat(), answer.familiarity!!, tolerance, name)
}

fun pythonProcess(vararg arguments: Any): ProcessBuilder =
    ProcessBuilder(System.getenv("PYTHON") ?: "python3", *arguments.map { "$it" }.toTypedArray())
        .directory(repository)
        .redirectError(ProcessBuilder.Redirect.INHERIT)

/** Runs the Python in which keras_skim is installed, and returns what it prints. */
fun python(vararg arguments: Any): String {
    val process = pythonProcess(*arguments).start()
    return process.inputStream.reader().readText().also { check(process.waitFor() == 0) }
}

suspend fun loadCascade(server: Server? = null, updates: File? = null, file: ByteArray = skimFile) =
    Cascade.load(::DesktopLiteRt, server, updates) { file.inputStream() }

/** The released file, with a part of its description replaced by one of the same length. */
fun skimFileWith(old: String, new: String): ByteArray {
    val text = String(skimFile, Charsets.ISO_8859_1)
    check(old in text && old.length == new.length)
    return text.replace(old, new).toByteArray(Charsets.ISO_8859_1)
}

val MockWebServer.address: String
    get() = url("/").toString()

fun reading(label: String = "positive", confidence: String = "0.75", stale: Boolean = false) =
    MockResponse()
        .setBody(
            """{"results": [{"label": "$label", "confidence": $confidence}], "stale": $stale}"""
        )

fun download(file: ByteArray, taggedAs: ByteArray = file): MockResponse =
    MockResponse()
        .setBody(Buffer().write(file))
        .setHeader("ETag", "\"${taggedAs.toByteString().sha256().hex()}\"")

/** The real `keras-skim serve`, on a free loopback port. */
class PythonServer(private val token: String, model: File = released) : Closeable {
    private val process =
        pythonProcess("-m", "keras_skim.serve", model, "--port", 0, "--cache", 0)
            .apply { environment()["KERAS_SKIM_TOKEN"] = token }
            .start()
    val address = process.inputStream.bufferedReader().readLine().substringAfterLast(' ')

    init {
        URI("$address/health").toURL().readText()
    }

    /** How many texts its reader has read. */
    fun textsRead(): Int {
        val connection = URI("$address/metrics").toURL().openConnection()
        connection.setRequestProperty("Authorization", "Bearer $token")
        val lines = connection.getInputStream().reader().readLines()
        return lines
            .single { it.startsWith("keras_skim_batch_texts_sum") }
            .split(' ')[1]
            .toDouble()
            .toInt()
    }

    override fun close() {
        process.destroy()
        process.waitFor()
    }
}
