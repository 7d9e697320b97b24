package kerasskim

import java.io.File
import kotlin.system.measureNanoTime
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.runBlocking

/**
 * The Kotlin client's time for one text a call, on the x86-64 Android build of the runtime.
 *
 * After `android_demo/check`: `gradle -p android_demo/verify speed --args="SKIM_FILE TEXTS"`, with
 * whole paths. TEXTS has a text a line.
 */
fun main(arguments: Array<String>) =
    runBlocking(Dispatchers.Default) {
        val texts = File(arguments[1]).readLines()
        Cascade.load(::LiteRt) { File(arguments[0]).inputStream() }
            .use { cascade ->
                val rounds = List(21) { measureNanoTime { texts.forEach { cascade.classify(it) } } }
                println("${rounds.sorted()[10] / 1_000 / texts.size} microseconds a text")
            }
    }
