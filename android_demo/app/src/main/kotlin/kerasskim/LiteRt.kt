package kerasskim

import java.nio.ByteBuffer
import org.tensorflow.lite.Interpreter

/** Runs a skim file on LiteRT's Interpreter API. Pass `::LiteRt` to [Cascade.load]. */
class LiteRt(file: ByteBuffer) : SkimRuntime {
    private val interpreter = Interpreter(file)
    private val outputs = List(interpreter.outputTensorCount) { interpreter.getOutputTensor(it).name() }

    override fun run(signature: String, input: String, values: IntArray): Map<String, ByteBuffer> {
        // An array, unlike a buffer, resizes the input if its length differs.
        if (signature == "serving_default") { // By position, which takes fewer native calls.
            interpreter.runForMultipleInputsOutputs(arrayOf<Any>(values), emptyMap())
            return outputs.indices.associate {
                outputs[it] to interpreter.getOutputTensor(it).asReadOnlyBuffer()
            }
        }
        interpreter.runSignature(mapOf<String, Any>(input to values), emptyMap(), signature)
        return interpreter.getSignatureOutputs(signature).associateWith {
            interpreter.getOutputTensorFromSignature(it, signature).asReadOnlyBuffer()
        }
    }

    override fun close() = interpreter.close()
}
