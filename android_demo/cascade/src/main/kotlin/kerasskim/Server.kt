package kerasskim

import java.io.IOException
import java.net.UnknownServiceException
import java.util.concurrent.TimeUnit
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.add
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.float
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import kotlinx.serialization.json.put
import kotlinx.serialization.json.putJsonArray
import okhttp3.HttpUrl.Companion.toHttpUrlOrNull
import okhttp3.MediaType.Companion.toMediaType
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.RequestBody.Companion.toRequestBody
import okio.ByteString.Companion.toByteString

private const val MAX_ANSWER_BYTES = 64L * 1024
private const val MAX_MODEL_BYTES = 32L * 1024 * 1024
private const val DOWNLOAD_MILLIS = 120_000L
private val SHA_256 = Regex("[0-9a-f]{64}")
private val sharedClient by lazy { OkHttpClient().apply { dispatcher.maxRequestsPerHost = 16 } }

/**
 * A running `keras-skim serve`.
 *
 * @param token Its bearer token.
 * @param deadlineMillis The longest that a text waits for it: by default 2,000, or 30,000 if the
 *   model's reader is an LLM.
 * @param client Your own, to share its connections or pin a certificate.
 * @throws IllegalArgumentException if the address, the token or the deadline cannot be right.
 */
class Server(
    address: String,
    token: String? = null,
    private val deadlineMillis: Long? = null,
    client: OkHttpClient? = null,
) {
    private val url =
        requireNotNull(
            address.toHttpUrlOrNull()?.takeIf { it.password == "" && it.query == null }
        ) {
            "The server's address must look like https://example.com, with no password or query."
        }
    private val token = token.orEmpty().trim()
    private val breaker = Breaker()

    // Making a client reads the system's certificates, which is no work for the main thread.
    private val http by lazy {
        (client ?: sharedClient)
            .newBuilder()
            .followRedirects(false) // A redirect would send the text to another place.
            .readTimeout(0, TimeUnit.SECONDS)
            .build()
    }

    /** Whether its last answer came from another model than the device's. See [Cascade.update]. */
    @Volatile
    var stale: Boolean = false
        internal set

    /** Why texts are falling back, or null while the server answers. It quotes no text. */
    @Volatile
    var failure: IOException? = null
        private set

    init {
        require(this.token.all { it in '!'..'~' }) { "A token is ASCII, with no spaces." }
        require(deadlineMillis == null || deadlineMillis > 0) { "The deadline must be above zero." }
    }

    /** Returns the reader's answer, or else [fallback]. */
    internal suspend fun read(points: IntArray, model: ModelInfo, fallback: Answer): Answer {
        val millis = deadlineMillis ?: model.deadlineMillis
        val started = breaker.attempt(millis) ?: return fallback
        val body = question(points, model).toRequestBody("application/json".toMediaType())
        var retryAfter = 0
        try {
            val reply = call(request("read").post(body), millis, MAX_ANSWER_BYTES, fallback)
            retryAfter = reply.headers["Retry-After"]?.toIntOrNull() ?: 0
            return answer(reply, model, fallback).also {
                breaker.succeeded()
                val missing = it.source == Source.FALLBACK
                failure = if (missing) IOException("The server's reader gave no answer.") else null
            }
        } catch (error: IOException) {
            breaker.failed(started, retryAfter * 1_000L)
            failure = error
            return fallback
        }
    }

    /** Returns the server's skim file, once it is checked, or null if it is the current one. */
    internal suspend fun download(current: ModelInfo): ByteArray? {
        val request = request("skim.tflite").header("If-None-Match", "\"${current.checksum}\"")
        val reply = call(request, DOWNLOAD_MILLIS, MAX_MODEL_BYTES, null)
        if (reply.status == 304) return null
        if (reply.status != 200) throw IOException("The server answered HTTP ${reply.status}.")
        val checksum = reply.body.toByteString().sha256().hex()
        // A proxy may weaken the ETag, add to it, or strip it.
        val expected = reply.headers["ETag"]?.takeIf { it.contains(SHA_256) } ?: description()
        if (checksum !in expected) throw IOException("The download is damaged.")
        return reply.body.takeIf { checksum != current.checksum }
    }

    /** Returns the JSON that describes the server's model, with its skim file's checksum. */
    private suspend fun description(): String {
        val reply = call(request("model"), DOWNLOAD_MILLIS, MAX_MODEL_BYTES, null)
        if (reply.status != 200) throw IOException("The server answered HTTP ${reply.status}.")
        return reply.body.decodeToString()
    }

    private fun request(name: String): Request.Builder {
        val request = Request.Builder().url(url.newBuilder().addPathSegments("v1/$name").build())
        return if (token == "") request else request.header("Authorization", "Bearer $token")
    }

    private suspend fun call(
        request: Request.Builder,
        millis: Long,
        maxBytes: Long,
        fallback: Answer?,
    ): Reply {
        val reply =
            try {
                http.newCall(request.build()).exchange(millis, maxBytes)
            } catch (error: UnknownServiceException) {
                throw ServerRefusedException("${error.message}. Use HTTPS.", fallback)
            }
        val mistake =
            when (reply.status) {
                401,
                403 -> "The server refused the token (HTTP ${reply.status})."
                409 -> "The server's model has other labels than the device's."
                else -> return reply
            }
        breaker.succeeded() // It is up, and every call must show the mistake.
        throw ServerRefusedException(mistake, fallback)
    }

    private fun question(points: IntArray, model: ModelInfo): String {
        // The models read a lone surrogate as a space. UTF-8 would make a question mark of it.
        val spaced = IntArray(points.size) { if (points[it] in 0xD800..0xDFFF) 32 else points[it] }
        val body = buildJsonObject {
            putJsonArray("texts") { add(String(spaced, 0, spaced.size)) }
            put("model_id", model.id)
            put("fallbacks", true)
            putJsonArray("labels") { model.labels.forEach { add(it) } }
        }
        return body.toString()
    }

    private fun answer(reply: Reply, model: ModelInfo, fallback: Answer): Answer {
        if (reply.status != 200) throw IOException("The server answered HTTP ${reply.status}.")
        // This also catches the stack overflow of deeply nested JSON. The cause may quote a text.
        return runCatching {
            val body = Json.parseToJsonElement(reply.body.decodeToString()).jsonObject
            val result = body.getValue("results").jsonArray.single().jsonObject
            val names = if (model.multilabel) result["labels"]!!.jsonArray else listOf(result["label"])
            val labels = names.map { name -> model.labels.single { JsonPrimitive(it) == name } }
            val answer =
                fallback.copy(
                    label = labels.firstOrNull().orEmpty(),
                    confidence = share(result.getValue("confidence")),
                    source = Source.READER,
                    familiarity = result["familiarity"]?.takeIf { it != JsonNull }?.let(::share),
                    labels = labels,
                )
            stale = body["stale"] == JsonPrimitive(true)
            if (result["fallback"] == JsonPrimitive(true)) fallback else answer
        }
            .getOrElse { throw IOException("The server's answer makes no sense.") }
    }

    private fun share(value: JsonElement): Float =
        value.jsonPrimitive.float.also { require(!value.jsonPrimitive.isString && it in 0f..1f) }
}
