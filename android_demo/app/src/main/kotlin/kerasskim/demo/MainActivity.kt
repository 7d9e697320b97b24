package kerasskim.demo

import android.app.Activity
import android.content.Context
import android.os.Build
import android.os.Bundle
import android.security.NetworkSecurityPolicy
import android.view.View
import android.view.ViewGroup
import android.widget.Button
import android.widget.ScrollView
import android.widget.TextView
import java.io.File
import kerasskim.Cascade
import kerasskim.LiteRt
import kerasskim.Source
import kotlin.math.roundToInt
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.MainScope
import kotlinx.coroutines.cancel
import kotlinx.coroutines.launch

/** What outlives a rotation. It holds the application's context, and no activity. */
private class Retained(context: Context) {
    val scope: CoroutineScope = MainScope()
    var settingsShown = false
    val screen: Screen

    init {
        val allowHttp = NetworkSecurityPolicy.getInstance().isCleartextTrafficPermitted
        // Only on the emulator is this address sure to be the developer's own computer.
        val emulated = allowHttp && Build.HARDWARE == "ranchu"
        val defaults = Settings(if (emulated) "http://10.0.2.2:8000" else "")
        val folder = context.noBackupFilesDir
        screen =
            Screen(scope, File(folder, "settings"), defaults, allowHttp) {
                Cascade.load(::LiteRt, updates = File(folder, "skim.update")) {
                    context.assets.open("skim.tflite")
                }
            }
    }
}

/** Passes taps to the [Screen], and shows its state. */
class MainActivity : Activity() {
    private val visible = MainScope()
    private lateinit var retained: Retained

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        setContentView(R.layout.main)
        retained = lastNonConfigurationInstance as? Retained ?: Retained(applicationContext)
        val screen = retained.screen

        view(R.id.classify).setOnClickListener { screen.classify(typed(R.id.text)) }
        view(R.id.save).setOnClickListener { screen.save(typed(R.id.address), typed(R.id.token)) }
        view(R.id.update).setOnClickListener { screen.update() }
        val examples = findViewById<ViewGroup>(R.id.examples)
        for (example in resources.getStringArray(R.array.examples)) {
            val button = layoutInflater.inflate(R.layout.example, examples, false) as Button
            button.text = example
            button.setOnClickListener {
                view(R.id.text).text = example
                findViewById<ScrollView>(R.id.page).smoothScrollTo(0, 0)
                screen.classify(example)
            }
            examples.addView(button)
        }
        visible.launch { screen.state.collect { show(it) } }
    }

    override fun onRetainNonConfigurationInstance(): Any = retained

    override fun onDestroy() {
        visible.cancel()
        if (!isChangingConfigurations) retained.scope.cancel()
        super.onDestroy()
    }

    private fun show(state: State) {
        // Once only: after that the fields hold what the user typed, across rotations too.
        if (state.settings != null && !retained.settingsShown) {
            retained.settingsShown = true
            view(R.id.address).text = state.settings.address
            view(R.id.token).text = state.settings.token
        }
        findViewById<View>(R.id.busy).visibility = if (state.busy) View.VISIBLE else View.INVISIBLE
        view(R.id.update).isEnabled = state.canUpdate
        view(R.id.model).text = state.modelId?.let { getString(R.string.model, it) }
        view(R.id.problem).text = state.problem
        view(R.id.notice).text = state.notice?.let(::wording)

        val answer = state.answer ?: return
        val source =
            when (answer.source) {
                Source.SKIM -> if (answer.gateFired) R.string.by_skim_alone else R.string.by_skim
                Source.READER -> R.string.by_reader
                Source.FALLBACK -> R.string.by_fallback
            }
        val percent = (100f * state.kept / state.texts).roundToInt()
        val labels = answer.labels.joinToString(" + ").ifEmpty { getString(R.string.no_label) }
        view(R.id.verdict).text =
            if ((answer.familiarity ?: 1f) < 0.5f) getString(R.string.unfamiliar, labels)
            else getString(R.string.verdict, labels, 100 * answer.confidence)
        view(R.id.source).text = getString(source, state.millis)
        view(R.id.kept).text = getString(R.string.kept, percent, state.kept, state.texts)
    }

    private fun wording(notice: Notice): String? =
        when (notice) {
            Notice.Saved -> getString(R.string.saved)
            Notice.NeedsHttps -> getString(R.string.needs_https)
            Notice.Stale -> getString(R.string.stale)
            Notice.Updated -> getString(R.string.updated)
            Notice.Current -> getString(R.string.current)
            is Notice.Failed -> notice.cause
        }

    private fun view(id: Int): TextView = findViewById(id)

    private fun typed(id: Int): String = view(id).text.toString()
}
