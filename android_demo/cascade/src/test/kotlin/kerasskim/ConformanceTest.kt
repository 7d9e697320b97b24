package kerasskim

import java.io.File
import java.io.IOException
import kotlin.random.Random
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertContentEquals
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlinx.serialization.json.float
import kotlinx.serialization.json.jsonPrimitive

class ConformanceTest : TimeLimited() {
    @Test
    fun `the real files pass every case`() {
        for ((file, conformance) in conformances) {
            val tolerance = conformance.field("tolerance").toFloat()
            SkimModel.open(file, ::DesktopLiteRt).use { model ->
                assertEquals(conformance.field("model_id"), model.info.id)
                for (case in conformance.list("cases")) {
                    val (answer, scores) = model.skim(codePoints(case.field("text")))
                    assertConforms(case, answer, tolerance)
                    case.list("scores").forEachIndexed { index, score ->
                        assertEquals(score.jsonPrimitive.float, scores[index], tolerance)
                    }
                }
            }
        }
    }

    @Test
    fun `a missing native library is an exception that an app can catch`() {
        val error =
            assertFailsWith<IOException> {
                SkimModel.open(skimFile) { System.loadLibrary("absent").let { error("Loaded.") } }
            }
        assertContains(error.message!!, "native library")
    }

    @Test
    fun `any string is cut at 20000 code points, never inside one`() {
        val random = Random(0)
        for (length in listOf(0, 1, 2, 50, 20_000, 25_000, 50_000)) {
            val text = String(CharArray(length) { "a好\uD83D\uDE00".random(random) })
            assertContentEquals(text.codePoints().limit(20_000).toArray(), codePoints(text))
        }
    }

    @Test
    fun `a file that is not a usable skim file is refused, and leaves nothing open`() {
        val before = DesktopLiteRt.open.get()
        val newer = skimFileWith("_version\": 1", "_version\": 9")
        val reader = File(released, "reader.tflite").readBytes()
        val errors =
            listOf(newer, reader, skimFile.copyOf(1000), "<html>".toByteArray()).map {
                assertFailsWith<IOException> { SkimModel.open(it, ::DesktopLiteRt) }
            }
        assertContains(errors[0].message!!, "needs a newer app")
        assertEquals(before, DesktopLiteRt.open.get())
    }
}
