package kerasskim

import java.io.File
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertTrue
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.Json

private const val TOKEN = "a-token-for-tests"
private const val EXPECTED =
    """
import dataclasses, json, keras_skim
from keras_skim.data.sources import STARTER, load
cases = json.load(open('export/conformance.json'))['cases']
texts = [case['text'] for case in cases] + ['$HARD \ud83d', *load(STARTER).train.texts[::15]]
for text, result in zip(texts[:200], keras_skim.Cascade.load('export/sst').predict(texts)):
    print(json.dumps({'text': text, **dataclasses.asdict(result)}))
"""

/** The real file, the real runtime and the real Python server. */
class EndToEndTest : TimeLimited() {
    private val served = PythonServer(TOKEN)
    private val server = Server(served.address, TOKEN, deadlineMillis = PATIENT_MILLIS)

    @AfterTest fun stop() = served.close()

    @Test
    fun `200 texts at once get the Python cascade's answers, and only the hard ones are sent`() =
        runBlocking {
            val expected = python("-c", EXPECTED).trim().lines().map(Json::parseToJsonElement)
            val answers =
                loadCascade(server).use { cascade ->
                    expected
                        .map { async(Dispatchers.IO) { cascade.classify(it.field("text")) } }
                        .awaitAll()
                }
            assertEquals(200, answers.size)
            for ((wanted, answer) in expected.zip(answers)) {
                assertEquals(wanted.field("label"), answer.label)
                assertEquals(wanted.field("source"), answer.source.name.lowercase())
                assertEquals(wanted.field("confidence").toFloat(), answer.confidence, 1e-4f)
                assertEquals(wanted.field("familiarity").toFloat(), answer.familiarity!!, 1e-3f)
            }
            val escalated = answers.count { it.source == Source.READER }
            assertTrue(escalated in 10..150)
            assertEquals(escalated, served.textsRead())
        }

    @Test
    fun `a server gives several labels, and the unknown one`() = runBlocking {
        val folder = File(repository, "export/examples/multilabel")
        PythonServer(TOKEN, folder).use { topics ->
            val file = File(folder, "skim.tflite").readBytes()
            loadCascade(Server(topics.address, TOKEN, PATIENT_MILLIS), file = file).use { cascade ->
                val (two, unknown) =
                    listOf("The app is slow, and my password", "qzxv").map { cascade.classify(it) }
                assertEquals(listOf(Source.READER, Source.READER), listOf(two.source, unknown.source))
                assertTrue("speed" in two.labels && two.familiarity!! > 0.5f)
                assertEquals(listOf("other"), unknown.labels)
            }
        }
    }

    @Test
    fun `it falls back when the server is stopped`() = runBlocking {
        loadCascade(server).use { cascade ->
            assertEquals(Source.READER, cascade.classify(HARD).source)
            served.close()
            val fallback = cascade.classify(HARD)
            assertEquals(Source.SKIM, cascade.classify(EASY).source)
            cascade.server = null
            assertEquals(cascade.classify(HARD).copy(source = Source.FALLBACK), fallback)
        }
    }

    @Test
    fun `a wrong token and other labels are errors on every call`() = runBlocking {
        val renamed = skimFileWith("negative", "dislikes")
        for (cascade in
            listOf(
                loadCascade(Server(served.address, "wrong", PATIENT_MILLIS)),
                loadCascade(server, file = renamed),
            )) {
            repeat(2) {
                val error = assertFailsWith<ServerRefusedException> { cascade.classify(HARD) }
                assertEquals(Source.FALLBACK, error.fallback?.source)
            }
            assertFailsWith<ServerRefusedException> { cascade.update() }
            cascade.close()
        }
    }

    @Test
    fun `an older file is told that it is stale, and updates to the server's`() = runBlocking {
        val id = conformance.field("model_id")
        loadCascade(server, file = skimFileWith(id, "0".repeat(16))).use { cascade ->
            assertEquals(Source.READER, cascade.classify(HARD).source)
            assertTrue(server.stale)
            assertEquals(listOf(true, false), List(2) { cascade.update() })
            assertEquals(id, cascade.modelId)
            assertFalse(server.stale)
        }
    }
}
