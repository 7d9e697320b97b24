// Stands in for react-native-fast-tflite 3, whose native half needs a phone. It makes the same calls
// of TensorFlow Lite's C API, on the real library that TFLITE_LIBRARY names.
import assert from "node:assert/strict";
import koffi from "koffi";

const library = koffi.load(process.env.TFLITE_LIBRARY);
const c = Object.fromEntries(
  [
    "void* TfLiteModelCreateFromFile(const char*)",
    "void* TfLiteInterpreterCreate(void*, void*)",
    "void TfLiteInterpreterDelete(void*)",
    "int TfLiteInterpreterAllocateTensors(void*)",
    "int TfLiteInterpreterInvoke(void*)",
    "int TfLiteInterpreterGetOutputTensorCount(void*)",
    "void* TfLiteInterpreterGetInputTensor(void*, int)",
    "void* TfLiteInterpreterGetOutputTensor(void*, int)",
    "int TfLiteTensorDim(void*, int)",
    "int TfLiteTensorCopyFromBuffer(void*, void*, size_t)",
    "int TfLiteTensorCopyToBuffer(void*, void*, size_t)",
  ].map((prototype) => [prototype.match(/TfLite(\w+)/)[1], library.func(prototype)]),
);

export async function loadTensorflowModel({ url }, delegates) {
  assert.deepEqual(delegates, []);
  const interpreter = c.InterpreterCreate(c.ModelCreateFromFile(url), null);
  assert.equal(c.InterpreterAllocateTensors(interpreter), 0);
  const input = c.InterpreterGetInputTensor(interpreter, 0);
  const length = c.InterpreterGetOutputTensorCount(interpreter);
  const outputs = Array.from({ length }, (_, index) => c.InterpreterGetOutputTensor(interpreter, index));
  const describe = (tensor) => ({ shape: [c.TensorDim(tensor, 0)] });
  const reused = outputs.map((tensor) => new ArrayBuffer(4 * c.TensorDim(tensor, 0))); // As it does.
  return {
    inputs: [describe(input)],
    outputs: outputs.map(describe),
    runSync([text]) {
      assert.ok(text instanceof ArrayBuffer);
      assert.equal(c.TensorCopyFromBuffer(input, new Uint8Array(text), text.byteLength), 0);
      assert.equal(c.InterpreterInvoke(interpreter), 0);
      for (const [index, buffer] of reused.entries()) {
        assert.equal(c.TensorCopyToBuffer(outputs[index], new Uint8Array(buffer), buffer.byteLength), 0);
      }
      return reused;
    },
    dispose: () => c.InterpreterDelete(interpreter),
  };
}
