// The cascade for browsers, on LiteRT.js. keras_skim.d.ts describes each name.
import { Tensor, getGlobalLiteRtPromise, loadAndCompile, loadLiteRt } from "@litertjs/core";
import { BaseCascade, MAX_CHARS } from "./cascade.js";
import { Server, ServerRefusedError } from "./server.js";

export { ServerRefusedError };

const EXPLAINED_WORDS = 1000;

export class Cascade extends BaseCascade {
  static async load({ wasm, model, server: address, token, deadline }) {
    if (!model && !address) throw new TypeError("Give a model, a server or both.");
    const server = address ? new Server(address, token, deadline) : null;
    const [bytes] = await Promise.all([
      model instanceof Uint8Array ? model : download(model, server),
      (getGlobalLiteRtPromise() ?? loadLiteRt(wasm)).catch(failing("Could not load LiteRT.js.")),
    ]);
    const runtime = new LiteRt(
      await loadAndCompile(bytes, { accelerator: "wasm" }).catch(
        failing("The model is damaged, or is not a skim.tflite."),
      ),
    );
    const about = await runtime.signature("serving_info", { zero: Int32Array.of(0) });
    const info = JSON.parse(new TextDecoder().decode(about.json));
    return Object.assign(new Cascade(runtime, info, server), { threshold: about.threshold[0] });
  }

  async explain(text) {
    const { label, scores } = await this.skim(text);
    const id = label ? this.labels.indexOf(label) : scores.indexOf(Math.max(...scores));
    // Against the other ordinary labels, so that a word is not credited just for being known.
    const rival = (other) => other !== id && this.labels[other] !== this.unknown;
    const against = (all) =>
      this.multilabel ? 1 - all[id] : all.reduce((sum, x, other) => sum + x * rival(other), 0);
    const odds = (all) => Math.log(all[id] + 1e-37) - Math.log(against(all) + 1e-37);

    const parts = [...new Intl.Segmenter([], { granularity: "word" }).segment(text.slice(0, MAX_CHARS))];
    const keys = parts.map(({ segment }) => segment.toLowerCase());
    const weights = new Map();
    const words = [];
    for (const [place, { segment, index }] of parts.entries()) {
      const key = keys[place];
      if (!segment.trim()) continue;
      if (!weights.has(key)) {
        if (weights.size === EXPLAINED_WORDS) break;
        const rest = parts.map((part, other) => (keys[other] === key ? " " : part.segment));
        weights.set(key, odds(scores) - odds((await this.skim(rest.join(""))).scores));
      }
      words.push({ word: segment, start: index, end: index + segment.length, weight: weights.get(key) });
    }
    return words;
  }
}

class LiteRt {
  #model;
  #text = new Int32Array(MAX_CHARS);

  constructor(model) {
    this.#model = model;
  }

  run(points) {
    // Each new length makes the runtime plan its graph again, so texts are padded to a few.
    const padded = Math.min(Math.max(2 ** Math.ceil(Math.log2(points.length + 1)), 128), MAX_CHARS);
    this.#text.fill(0, points.length, padded).set(points);
    return this.signature("serving_fixed", { text: this.#text, length: Int32Array.of(padded) });
  }

  async signature(name, arrays) {
    const named = Object.entries(arrays).map(([input, array]) => [input, new Tensor(array)]);
    const inputs = Object.fromEntries(named);
    let outputs = {};
    try {
      outputs = await this.#model.run(name, inputs);
      const copies = Object.entries(outputs).map(([output, t]) => [output, t.toTypedArray().slice()]);
      return Object.fromEntries(copies);
    } finally {
      for (const tensor of [...Object.values(inputs), ...Object.values(outputs)]) tensor.delete();
    }
  }

  delete() {
    this.#model.delete();
  }
}

/** Fetch a skim file from its address, or else from the server. Only the server gets the token. */
async function download(address, server) {
  const broken = failing("Could not download the model: the connection failed.");
  const response = await (
    address ? fetch(address) : fetch(`${server.address}/v1/skim.tflite`, { headers: server.headers })
  ).catch(broken);
  if (!address && [401, 403].includes(response.status)) throw new ServerRefusedError(response.status);
  if (!response.ok) throw new Error(`Could not download the model (HTTP ${response.status}).`);
  return new Uint8Array(await response.arrayBuffer().catch(broken));
}

/** Return a handler that puts a plain message in place of the browser's own. */
function failing(message) {
  return (cause) => {
    throw new Error(message, { cause });
  };
}
