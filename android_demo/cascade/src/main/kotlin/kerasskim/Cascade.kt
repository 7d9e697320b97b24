package kerasskim

import java.io.Closeable
import java.io.File
import java.io.IOException
import java.io.InputStream
import java.nio.ByteBuffer
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.sync.Mutex
import kotlinx.coroutines.sync.withLock
import kotlinx.coroutines.withContext

/**
 * Skims every text on the device, and escalates those on which the gate fires.
 *
 * It is safe from several threads. Its suspending functions can be called on the main thread, do
 * their work off it, and can be cancelled.
 */
class Cascade
private constructor(
    @Volatile private var model: SkimModel,
    private val runtime: (ByteBuffer) -> SkimRuntime,
    private val store: UpdateStore?,
    /** Where hard texts go. While it is null, no text leaves the device. */
    @Volatile var server: Server?,
) : Closeable {
    private val running = Any() // Held to run, swap or close the model.
    private val updating = Mutex()
    private var closed = false

    /** The labels, as the model file gives them. */
    val labels: List<String>
        get() = model.info.labels

    val modelId: String
        get() = model.info.id

    /**
     * Answers a text. If the server is down, slow, overloaded or makes no sense, that is the skim
     * model's answer, marked [Source.FALLBACK].
     *
     * @throws ServerRefusedException for a mistake in the set-up, such as a wrong token.
     */
    suspend fun classify(text: String): Answer =
        withContext(Dispatchers.Default) {
            val points = codePoints(text)
            val (info, skimmed) = whileOpen { model.info to model.skim(points).first }
            val reader = server?.takeIf { skimmed.gateFired }
            reader?.read(points, info, skimmed.copy(source = Source.FALLBACK)) ?: skimmed
        }

    /**
     * Fetches the server's skim file if it differs, checks it, and swaps it in. Each text is
     * skimmed wholly by the old model or by the new one.
     *
     * @param allowNewLabels Take a model with other labels too. The app must then expect any label.
     * @return Whether there was a new file.
     * @throws IOException if it could not be fetched, or failed a check. The old model stays.
     */
    suspend fun update(allowNewLabels: Boolean = false): Boolean {
        val server = checkNotNull(server) { "There is no server to update from." }
        return withContext(Dispatchers.IO) {
            updating.withLock {
                val file = server.download(model.info)
                if (file != null) install(file, allowNewLabels)
                server.stale = false
                file != null
            }
        }
    }

    /** Frees the model, once the text that it may be skimming is done. */
    override fun close() =
        synchronized(running) {
            if (!closed) model.close()
            closed = true
        }

    private fun install(file: ByteArray, allowNewLabels: Boolean) {
        var spare = SkimModel.open(file, runtime)
        try {
            if (!allowNewLabels && spare.info.labels.toSet() != labels.toSet()) {
                throw ServerRefusedException(
                    "The server's model has other labels than the device's."
                )
            }
            store?.write(file)
            whileOpen { model = spare.also { spare = model } }
        } finally {
            spare.close()
        }
    }

    private fun <T> whileOpen(action: () -> T): T =
        synchronized(running) {
            check(!closed) { "The cascade is closed." }
            action()
        }

    companion object {
        /**
         * Opens a model.
         *
         * @param runtime Starts a TFLite binding on a file, given as a direct buffer.
         * @param updates A file in which to keep what [update] fetches, for the next start.
         * @param bundled Opens the app's own `skim.tflite`.
         * @throws IOException if that is not a usable skim file, or the runtime's native library
         *   is missing.
         */
        suspend fun load(
            runtime: (ByteBuffer) -> SkimRuntime,
            server: Server? = null,
            updates: File? = null,
            bundled: () -> InputStream,
        ): Cascade =
            withContext(Dispatchers.IO) {
                val file = bundled().use { it.readBytes() }
                val store = updates?.let { UpdateStore(it, file) }
                val updated =
                    try {
                        store?.read()?.let { SkimModel.open(it, runtime) }
                    } catch (_: IOException) {
                        null
                    }
                Cascade(updated ?: SkimModel.open(file, runtime), runtime, store, server)
            }
    }
}
