package kerasskim

import java.io.IOException
import kotlin.test.BeforeTest
import kotlin.test.Test
import kotlin.test.assertFailsWith
import kotlinx.coroutines.runBlocking
import org.junit.Assume.assumeTrue

/** The app's own binding, on TensorFlow Lite's Interpreter and its native library for Android. */
class LiteRtTest : TimeLimited() {
    @BeforeTest fun needsThePortedLibrary() = assumeTrue(System.getProperty("os.arch") == "amd64")

    @Test
    fun `it passes the conformance cases`() = runBlocking {
        for ((file, conformance) in conformances) {
            val tolerance = conformance.field("tolerance").toFloat()
            Cascade.load(::LiteRt) { file.inputStream() }
                .use { cascade ->
                    for (case in conformance.list("cases")) {
                        assertConforms(case, cascade.classify(case.field("text")), tolerance)
                    }
                }
        }
    }

    @Test
    fun `a damaged file is an IOException`() = runBlocking {
        for (file in
            listOf(skimFile.copyOf(skimFile.size / 2), "<html>".toByteArray(), ByteArray(0))) {
            assertFailsWith<IOException> { Cascade.load(::LiteRt) { file.inputStream() } }
        }
    }
}
