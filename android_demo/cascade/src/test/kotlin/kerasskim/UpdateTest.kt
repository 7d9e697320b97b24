package kerasskim

import java.io.File
import java.io.IOException
import kotlin.io.path.createTempDirectory
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertTrue
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import okhttp3.mockwebserver.MockResponse
import okhttp3.mockwebserver.MockWebServer
import okhttp3.mockwebserver.SocketPolicy

class UpdateTest : TimeLimited() {
    private val id = conformance.field("model_id")
    private val newId = "1".repeat(16)
    private val newer = skimFileWith(id, newId)
    private val mock = MockWebServer()
    private val folder = createTempDirectory().toFile()
    private val updates = File(folder, "models/skim.update")
    private val openBefore = DesktopLiteRt.open.get()
    private val cascade = runBlocking {
        loadCascade(Server(mock.address, deadlineMillis = PATIENT_MILLIS), updates)
    }

    @AfterTest
    fun close() {
        cascade.close()
        mock.close()
        folder.deleteRecursively()
        assertEquals(openBefore, DesktopLiteRt.open.get())
    }

    private suspend fun idAfterRestart(bundled: ByteArray = skimFile) =
        loadCascade(updates = updates, file = bundled).use { it.modelId }

    @Test
    fun `an update outlasts a restart, unless it is damaged or the app brings a new model`() =
        runBlocking {
            mock.enqueue(download(newer))
            assertTrue(cascade.update())
            assertEquals(listOf(newId, newId), listOf(cascade.modelId, idAfterRestart()))
            assertEquals("2".repeat(16), idAfterRestart(skimFileWith(id, "2".repeat(16))))
            updates.writeBytes(updates.readBytes().also { it[it.size / 2]++ })
            assertEquals(id, idAfterRestart())
        }

    @Test
    fun `a bad download changes nothing`() = runBlocking {
        val bad =
            listOf(
                download(newer, taggedAs = skimFile),
                download(newer).setSocketPolicy(SocketPolicy.DISCONNECT_DURING_RESPONSE_BODY),
                download(newer.copyOf(5_000)),
                download(skimFileWith("_version\": 1", "_version\": 9")),
                MockResponse().setResponseCode(503),
            )
        for (response in bad) {
            mock.enqueue(response)
            assertFailsWith<IOException> { cascade.update() }
        }
        assertEquals(id to "negative", cascade.modelId to cascade.classify(EASY).label)
        assertFalse(updates.exists())
    }

    @Test
    fun `behind a proxy that strips the ETag, the server's description checks the file`() =
        runBlocking {
            for (described in listOf(skimFile, newer)) {
                val checksum = download(described).headers["ETag"]
                mock.enqueue(download(newer).removeHeader("ETag"))
                mock.enqueue(MockResponse().setBody("""{"skim_sha256": $checksum}"""))
            }
            assertFailsWith<IOException> { cascade.update() }
            assertTrue(cascade.update())
            assertEquals(newId, cascade.modelId)
        }

    @Test
    fun `new labels are taken only when the app says that it can use them`() = runBlocking {
        repeat(2) { mock.enqueue(download(skimFileWith("negative", "dislikes"))) }
        assertFailsWith<ServerRefusedException> { cascade.update() }
        assertEquals("negative", cascade.classify(EASY).label)
        assertTrue(cascade.update(allowNewLabels = true))
        assertEquals("dislikes", cascade.classify(EASY).label)
    }

    @Test
    fun `texts on other threads are answered throughout a run of swaps`() = runBlocking {
        repeat(10) { mock.enqueue(download(if (it % 2 == 0) newer else skimFile)) }
        val expected = cascade.classify(EASY)
        val swapping = launch(Dispatchers.IO) { repeat(10) { assertTrue(cascade.update()) } }
        repeat(4) {
            launch(Dispatchers.IO) {
                do assertEquals(expected, cascade.classify(EASY)) while (swapping.isActive)
            }
        }
    }
}
