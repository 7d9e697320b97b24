package kerasskim.demo

import java.io.File
import java.util.Properties
import kerasskim.Server

/** The server's address and token. With no address, no text leaves the device. */
data class Settings(val address: String = "", val token: String = "") {
    /** @throws IllegalArgumentException if they cannot be right. */
    fun server(deadlineMillis: Long?): Server? =
        if (address == "") null else Server(address, token, deadlineMillis)

    fun write(file: File) {
        val properties =
            Properties().apply { putAll(mapOf("address" to address, "token" to token)) }
        file.outputStream().use { properties.store(it, null) }
    }

    companion object {
        fun read(file: File): Settings? {
            if (!file.exists()) return null
            val properties = Properties().apply { file.inputStream().use { load(it) } }
            return Settings(
                properties.getProperty("address", ""),
                properties.getProperty("token", ""),
            )
        }
    }
}
