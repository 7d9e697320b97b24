package kerasskim.demo

import java.io.File
import java.io.IOException
import kerasskim.Answer
import kerasskim.Cascade
import kerasskim.ServerRefusedException
import kerasskim.Source
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Deferred
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.StateFlow
import kotlinx.coroutines.flow.update
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext

/** What became of the last thing done with the server's settings. */
sealed interface Notice {
    data object Saved : Notice

    data object NeedsHttps : Notice

    data object Stale : Notice

    data object Updated : Notice

    data object Current : Notice

    data class Failed(val cause: String?) : Notice
}

/**
 * All that the screen shows.
 *
 * @property modelId Null until the model has loaded.
 * @property settings The saved ones. Null until they have been read.
 * @property problem Why the model did not load, or why the reader did not give the last answer.
 * @property kept The texts that were never offered to a server, of all the [texts].
 */
data class State(
    val modelId: String? = null,
    val settings: Settings? = null,
    val answer: Answer? = null,
    val millis: Double = 0.0,
    val problem: String? = null,
    val notice: Notice? = null,
    val kept: Int = 0,
    val texts: Int = 0,
    val classifying: Boolean = false,
    val updating: Boolean = false,
) {
    val busy: Boolean
        get() = classifying || updating || (modelId == null && problem == null)

    val canUpdate: Boolean
        get() = modelId != null && !updating && !settings?.address.isNullOrEmpty()
}

/**
 * The screen's logic, with nothing of Android in it. It outlives an activity that is rotated. Call
 * it on the thread of [scope]. Cancelling the scope frees the model.
 */
class Screen(
    private val scope: CoroutineScope,
    private val settingsFile: File,
    defaults: Settings,
    private val allowHttp: Boolean,
    private val deadlineMillis: Long? = null,
    load: suspend () -> Cascade,
) {
    private val current = MutableStateFlow(State())
    val state: StateFlow<State> = current
    private var asking: Job? = null

    private val cascade: Deferred<Cascade?> = scope.async {
        try {
            val settings = withContext(Dispatchers.IO) { Settings.read(settingsFile) } ?: defaults
            val loaded = load().apply { server = settings.server(deadlineMillis) }
            scope.launch { loaded.use { awaitCancellation() } }
            current.update { it.copy(modelId = loaded.modelId, settings = settings) }
            loaded
        } catch (error: IOException) {
            current.update { it.copy(problem = error.message) }
            null
        }
    }

    /** Answers a text. A newer one cancels it, so that a late answer is never shown for another. */
    fun classify(text: String): Job {
        asking?.cancel()
        val job = withCascade { cascade ->
            current.update { it.copy(classifying = true) }
            val started = System.nanoTime()
            val (answer, problem) =
                try {
                    val answer = cascade.classify(text)
                    val failure =
                        cascade.server?.failure.takeIf { answer.source == Source.FALLBACK }
                    answer to failure?.message
                } catch (error: ServerRefusedException) {
                    error.fallback to error.message
                }
            val millis = (System.nanoTime() - started) / 1e6
            current.update {
                it.copy(
                    answer = answer,
                    millis = millis,
                    problem = problem,
                    notice = if (cascade.server?.stale == true) Notice.Stale else null,
                    kept = it.kept + if (answer?.source == Source.SKIM) 1 else 0,
                    texts = it.texts + 1,
                    classifying = false,
                )
            }
        }
        asking = job
        return job
    }

    /** Uses and keeps the settings, unless they cannot be right. */
    fun save(address: String, token: String): Job = withCascade { cascade ->
        val settings = Settings(address.trim(), token.trim())
        report {
            if (!allowHttp && settings.address.startsWith("http:", ignoreCase = true)) {
                return@report Notice.NeedsHttps
            }
            cascade.server = settings.server(deadlineMillis)
            current.update { it.copy(settings = settings) }
            withContext(Dispatchers.IO) { settings.write(settingsFile) }
            Notice.Saved
        }
    }

    /** Takes the server's model, whatever its labels: this screen can show any. */
    fun update(): Job = withCascade { cascade ->
        if (!current.value.canUpdate) return@withCascade
        current.update { it.copy(updating = true) }
        report { if (cascade.update(allowNewLabels = true)) Notice.Updated else Notice.Current }
        current.update { it.copy(updating = false, modelId = cascade.modelId) }
    }

    private fun withCascade(action: suspend (Cascade) -> Unit): Job = scope.launch {
        cascade.await()?.let { action(it) }
    }

    private suspend fun report(action: suspend () -> Notice) {
        val notice =
            try {
                action()
            } catch (error: Exception) {
                when (error) {
                    is IOException,
                    is ServerRefusedException,
                    is IllegalArgumentException -> Notice.Failed(error.message)
                    else -> throw error
                }
            }
        current.update { it.copy(notice = notice) }
    }
}
