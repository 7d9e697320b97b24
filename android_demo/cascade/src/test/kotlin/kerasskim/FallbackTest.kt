package kerasskim

import java.net.URI
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertNull
import kotlin.test.assertTrue
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeout
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import okhttp3.ConnectionSpec
import okhttp3.OkHttpClient
import okhttp3.mockwebserver.MockResponse
import okhttp3.mockwebserver.MockWebServer
import okhttp3.mockwebserver.SocketPolicy

/** Servers that misbehave. */
class FallbackTest : TimeLimited() {
    private val mock = MockWebServer()
    private val cascade = runBlocking { loadCascade() }
    private val silence = MockResponse().setSocketPolicy(SocketPolicy.NO_RESPONSE)

    @AfterTest
    fun close() {
        cascade.close()
        mock.close()
    }

    @Test
    fun `each behaviour of a server has its outcome`() = runBlocking {
        val skimmed = cascade.classify(HARD)
        val process = pythonProcess("tests/behaviours.py").start()
        val address = process.inputStream.bufferedReader().readLine()
        val behaviours = exported("server_behaviours.json").jsonArray
        for ((number, behaviour) in behaviours.map { it.jsonObject }.withIndex()) {
            val name = behaviour.field("name")
            val result = behaviour["result"]
            val expected =
                if (result == null) skimmed.copy(source = Source.FALLBACK)
                else
                    skimmed.copy(
                        label = result.field("label"),
                        labels = listOf(result.field("label")),
                        confidence = result.field("confidence").toFloat(),
                        familiarity = result.field("familiarity").toFloatOrNull(),
                        source = Source.READER,
                    )
            val millis = if ("fault" in behaviour) 500L else 30_000L
            val server = Server("$address/$number", deadlineMillis = millis)
            cascade.server = server
            repeat(3) {
                val answer =
                    if ("refused" !in behaviour) cascade.classify(HARD)
                    else assertFailsWith<ServerRefusedException> { cascade.classify(HARD) }.fallback
                assertEquals(expected, answer, name)
            }
            val calls = URI("$address/$number/").toURL().readText().toInt()
            // On a busy machine a call can run out of time before it arrives, or a pause can end.
            assertTrue(calls in if ("pauses" in behaviour) 0..2 else 3..3, name)
            assertEquals("stale" in behaviour, server.stale, name)
            assertEquals(result == null && "refused" !in behaviour, server.failure != null, name)
        }
        process.destroy()
    }

    @Test
    fun `it goes back to the server after a pause, on the same connection and under its path`() =
        runBlocking {
            mock.enqueue(MockResponse().setResponseCode(503))
            mock.enqueue(reading())
            cascade.server = Server(mock.url("/skim/").toString(), deadlineMillis = PATIENT_MILLIS)
            assertEquals(Source.FALLBACK, cascade.classify(HARD).source)
            delay(1_100)
            assertEquals(Source.READER, cascade.classify(HARD).source)
            assertNull(cascade.server?.failure)
            val requests = List(2) { mock.takeRequest().run { path to sequenceNumber } }
            assertEquals(listOf("/skim/v1/read" to 0, "/skim/v1/read" to 1), requests)
        }

    @Test
    fun `the pause doubles up to a limit, and one call tries again`() {
        var now = 0L
        val breaker = Breaker { now }
        val tries =
            (0L until 100L).filter { second ->
                now = second * 1_000
                val started = breaker.attempt(2_000) ?: return@filter false
                if (second > 0) assertNull(breaker.attempt(2_000))
                breaker.failed(started, retryAfter = 0)
                true
            }
        assertEquals(listOf<Long>(0, 1, 3, 7, 15, 31, 61, 91), tries)
    }

    @Test
    fun `nothing is sent for an easy text, or in the on-device mode`() = runBlocking {
        cascade.server = Server(mock.address)
        assertEquals(Source.SKIM to false, cascade.classify(EASY).run { source to gateFired })
        cascade.server = null
        assertEquals(Source.SKIM to true, cascade.classify(HARD).run { source to gateFired })
        assertEquals(0, mock.requestCount)
    }

    @Test
    fun `cancelling ends the request, and does not count against the server`() = runBlocking {
        val client = OkHttpClient()
        mock.enqueue(silence)
        mock.enqueue(reading())
        cascade.server = Server(mock.address, deadlineMillis = 600_000, client = client)
        val waiting = launch(Dispatchers.IO) { cascade.classify(HARD) }
        mock.takeRequest()
        withTimeout(30_000) {
            waiting.cancelAndJoin()
            while (client.dispatcher.runningCallsCount() > 0) delay(10)
        }
        assertEquals(Source.READER, cascade.classify(HARD).source)
    }

    @Test
    fun `mistakes in the set-up are errors`() =
        runBlocking<Unit> {
            for (address in
                listOf("", "10.0.2.2:8000", "ftp://localhost", "http://me:secret@localhost")) {
                assertFailsWith<IllegalArgumentException> { Server(address) }
            }
            assertFailsWith<IllegalArgumentException> { Server(mock.address, "two\nlines") }
            val onlyHttps =
                OkHttpClient.Builder().connectionSpecs(listOf(ConnectionSpec.MODERN_TLS))
            cascade.server =
                Server(mock.address, deadlineMillis = PATIENT_MILLIS, client = onlyHttps.build())
            assertFailsWith<ServerRefusedException> { cascade.classify(HARD) }
            cascade.close()
            assertFailsWith<IllegalStateException> { cascade.classify(EASY) }
        }
}
