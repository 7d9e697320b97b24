package kerasskim.demo

import android.os.Looper
import android.view.View
import android.view.ViewGroup
import android.widget.TextView
import kerasskim.HARD
import kerasskim.address
import kerasskim.reading
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertNotSame
import kotlin.time.Duration.Companion.minutes
import kotlin.time.TimeSource
import okhttp3.mockwebserver.MockWebServer
import org.junit.runner.RunWith
import org.robolectric.Robolectric
import org.robolectric.RobolectricTestRunner
import org.robolectric.RuntimeEnvironment
import org.robolectric.Shadows.shadowOf
import org.robolectric.annotation.Config
import org.robolectric.annotation.ConscryptMode

/** The real activity, layout, asset and native library, on Android 14's own classes. */
@RunWith(RobolectricTestRunner::class)
@Config(sdk = [34])
@ConscryptMode(ConscryptMode.Mode.OFF)
class MainActivityTest {
    private val mock = MockWebServer()
    private val controller = Robolectric.buildActivity(MainActivity::class.java).setup()

    @AfterTest
    fun close() {
        controller.close()
        mock.close()
    }

    private fun view(id: Int): TextView = controller.get().findViewById(id)

    /** Runs the main thread until a view shows these words. A timeout rule would leave that thread. */
    private fun await(id: Int, words: String) {
        val end = TimeSource.Monotonic.markNow() + 2.minutes
        while (words !in view(id).text && end.hasNotPassedNow()) {
            shadowOf(Looper.getMainLooper()).idle()
            Thread.sleep(5)
        }
        assertContains(view(id).text, words, message = view(R.id.problem).text.toString())
    }

    @Test
    fun `tapping an example answers it on the device`() {
        controller.get().findViewById<ViewGroup>(R.id.examples).getChildAt(1).performClick()
        await(R.id.verdict, "negative")
        assertEquals("A dull, witless mess.", view(R.id.text).text.toString())
        assertContains(view(R.id.source).text, "on this device")
        assertContains(view(R.id.kept).text, "100% (1 of 1)")
        assertEquals(View.INVISIBLE, controller.get().findViewById<View>(R.id.busy).visibility)
    }

    @Test
    fun `a rotation keeps what was typed, and the text that was under way`() {
        await(R.id.model, "Model")
        view(R.id.address).text = mock.address
        view(R.id.save).performClick()
        await(R.id.notice, "Saved")
        view(R.id.token).text = "not saved yet"
        view(R.id.text).text = HARD
        mock.enqueue(reading())
        view(R.id.classify).performClick() // Its answer waits until the main thread runs again.

        val portrait = controller.get()
        RuntimeEnvironment.setQualifiers("+land")
        controller.configurationChange()
        assertNotSame(portrait, controller.get())

        // The app's two seconds can pass on a busy machine, and then the answer is a fallback.
        await(R.id.source, "The gate fired")
        assertContains(view(R.id.kept).text, "0% (0 of 1)")
        val typed = listOf(R.id.text, R.id.address, R.id.token).map { view(it).text.toString() }
        assertEquals(listOf(HARD, mock.address, "not saved yet"), typed)
    }
}
