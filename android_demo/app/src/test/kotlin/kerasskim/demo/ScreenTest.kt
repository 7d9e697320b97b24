package kerasskim.demo

import java.io.File
import java.nio.ByteBuffer
import kerasskim.Cascade
import kerasskim.DesktopLiteRt
import kerasskim.EASY
import kerasskim.HARD
import kerasskim.PATIENT_MILLIS
import kerasskim.SkimRuntime
import kerasskim.Source
import kerasskim.TimeLimited
import kerasskim.address
import kerasskim.download
import kerasskim.reading
import kerasskim.skimFile
import kerasskim.skimFileWith
import kotlin.io.path.createTempDirectory
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFalse
import kotlin.test.assertIs
import kotlin.test.assertNotSame
import kotlin.test.assertNull
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.cancelChildren
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext
import okhttp3.mockwebserver.MockResponse
import okhttp3.mockwebserver.MockWebServer
import okhttp3.mockwebserver.SocketPolicy

class ScreenTest : TimeLimited() {
    private val mock = MockWebServer()
    private val folder = createTempDirectory().toFile()
    private val Screen.now: State
        get() = state.value

    @AfterTest
    fun close() {
        mock.close()
        folder.deleteRecursively()
        assertEquals(0, DesktopLiteRt.open.get())
    }

    /** The real runtime, failing any test in which it starts or runs on the screen's own thread. */
    private fun offThread(main: Thread, file: ByteBuffer): SkimRuntime {
        val real = DesktopLiteRt(file)
        return object : SkimRuntime by real {
            override fun run(signature: String, input: String, values: IntArray) =
                real.run(signature, input, values).also {
                    assertNotSame(main, Thread.currentThread())
                }
        }
    }

    private fun onScreen(
        allowHttp: Boolean = true,
        file: ByteArray = skimFile,
        steps: suspend Screen.() -> Unit,
    ) = runBlocking {
        val main = Thread.currentThread()
        Screen(this, File(folder, "settings"), Settings(), allowHttp, PATIENT_MILLIS) {
                Cascade.load({ offThread(main, it) }) { file.inputStream() }
            }
            .steps()
        coroutineContext.cancelChildren()
    }

    @Test
    fun `it shows who answered, and counts the texts that stayed`() = onScreen {
        classify(HARD).join() // Before the model has loaded, and with no server.
        assertEquals(Source.SKIM to true, now.answer?.run { source to gateFired })
        mock.enqueue(reading())
        mock.enqueue(MockResponse().setResponseCode(503))
        save(" ${mock.address} ", "secret").join()
        val sources =
            listOf(EASY, HARD, HARD).map { classify(it).join().let { now.answer?.source } }
        assertEquals(listOf(Source.SKIM, Source.READER, Source.FALLBACK), sources)
        assertEquals("Bearer secret", mock.takeRequest().getHeader("Authorization"))
        assertContains(now.problem!!, "503")
        assertEquals(Triple(2, 4, false), Triple(now.kept, now.texts, now.busy))
    }

    @Test
    fun `a new observer, as after a rotation, sees the answer that was under way`() = onScreen {
        save(mock.address, "").join()
        classify(HARD)
        state.first { it.classifying } // It cannot be missed: the server has no reply yet.
        mock.enqueue(reading())
        assertEquals(0.75f, state.first { !it.busy }.answer?.confidence)
    }

    @Test
    fun `a newer text replaces one that is still waiting`() = onScreen {
        mock.enqueue(MockResponse().setSocketPolicy(SocketPolicy.NO_RESPONSE))
        save(mock.address, "").join()
        val older = classify(HARD)
        withContext(Dispatchers.IO) { mock.takeRequest() }
        classify(EASY).join()
        older.join()
        assertEquals(Source.SKIM to false, now.answer?.source to now.busy)
    }

    @Test
    fun `a wrong token is shown beside the skim answer`() = onScreen {
        mock.enqueue(MockResponse().setResponseCode(401))
        save(mock.address, "wrong").join()
        classify(HARD).join()
        assertEquals(Source.FALLBACK, now.answer?.source)
        assertContains(now.problem!!, "token")
    }

    @Test
    fun `settings outlast the app, and bad ones replace nothing`() {
        val good = Settings("https://localhost:1", "a=b\\c")
        onScreen(allowHttp = false) {
            save(good.address, good.token).join()
            assertEquals(Notice.Saved, now.notice)
            save("HTTP://localhost:1", "").join()
            assertEquals(Notice.NeedsHttps, now.notice)
            save("localhost", "").join()
            assertIs<Notice.Failed>(now.notice)
        }
        onScreen { assertEquals(good, state.first { !it.busy }.settings) }
    }

    @Test
    fun `it offers the server's model when its own is stale`() = onScreen {
        assertFalse(state.first { !it.busy }.canUpdate)
        mock.enqueue(reading(stale = true))
        mock.enqueue(MockResponse().setResponseCode(500))
        mock.enqueue(download(skimFileWith(now.modelId!!, "1".repeat(16))))
        save(mock.address, "").join()
        classify(HARD).join()
        assertEquals(Notice.Stale, now.notice)
        update().join()
        assertIs<Notice.Failed>(now.notice)
        update().join()
        assertEquals(Notice.Updated to "1".repeat(16), now.notice to now.modelId)
    }

    @Test
    fun `a model that does not load is a message, not a crash`() =
        onScreen(file = ByteArray(100)) {
            classify(EASY).join()
            assertContains(now.problem!!, "not a usable skim.tflite")
            assertNull(now.answer)
            assertFalse(now.busy)
        }
}
