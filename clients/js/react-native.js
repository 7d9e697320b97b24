// The cascade for React Native, on react-native-fast-tflite 3. react-native.d.ts describes each name.
import { loadTensorflowModel } from "react-native-fast-tflite";
import { BaseCascade } from "./cascade.js";
import { Server, ServerRefusedError } from "./server.js";

export { ServerRefusedError };

export class Cascade extends BaseCascade {
  /** @param {import("./react-native.js").Options} options */
  static async load({ model, info, server: address, token, deadline }) {
    if (!info?.labels) throw new TypeError("Give the model's skim.json as `info`.");
    const server = address ? new Server(address, token, deadline) : null;
    const file = await loadTensorflowModel(model, []); // GPU delegates cannot run the tokenizer.
    const outputs = file.outputs;
    if (outputs.length !== info.outputs.length || outputs[1].shape[0] !== info.labels.length) {
      throw new Error("skim.tflite and skim.json are of different models. Copy both again.");
    }
    return new Cascade(runtimeOf(file), info, server);
  }
}

/**
 * @param {import("react-native-fast-tflite").TfliteModel} file
 * @returns {import("./cascade.js").Runtime}
 */
function runtimeOf(file) {
  const input = new Int32Array(file.inputs[0].shape[0]);
  return {
    run(points) {
      input.fill(0).set(points.subarray(0, input.length));
      // The binding has one interpreter and reuses its output buffers, so overlapping calls of its
      // asynchronous `run` would mix up texts. The model takes far less than a frame.
      const [gate, scores, escalate, familiarity, chosen] = file
        .runSync([input.buffer])
        .map((buffer) => buffer.slice(0));
      // The binding cannot resize its input. A text that does not fit is hard, since its end is unread.
      const cut = points.length > input.length;
      return {
        gate: cut ? [1] : new Float32Array(gate),
        scores: new Float32Array(scores),
        escalate: cut ? [1] : new Int32Array(escalate),
        familiarity: new Float32Array(familiarity),
        chosen: chosen && new Int32Array(chosen),
      };
    },
    delete: () => file.dispose(),
  };
}
