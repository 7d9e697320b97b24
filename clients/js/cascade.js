// The cascade on any runtime. cascade.d.ts describes each name.
import { throwIfAborted } from "./server.js";

export const MAX_CHARS = 20000;
const FORMAT_VERSION = 2;
const DEFAULT_SECONDS = 2;

export class BaseCascade {
  #runtime;
  #server;

  constructor(runtime, info, server) {
    if (info.format_version > FORMAT_VERSION) {
      runtime.delete();
      throw new Error(`This model has format version ${info.format_version}. Upgrade the client.`);
    }
    this.#runtime = runtime;
    this.#server = server;
    this.labels = info.labels;
    this.modelId = info.model_id;
    this.multilabel = info.multilabel ?? false;
    this.unknown = info.unknown ?? null;
    this.deadline = 1000 * (info.deadline ?? DEFAULT_SECONDS);
  }

  get stale() {
    return this.#server?.stale ?? false;
  }

  get captures() {
    return this.#server?.captures ?? false;
  }

  get failure() {
    return this.#server?.failure ?? null;
  }

  async skim(text) {
    const outputs = await this.#runtime.run(codePoints(text));
    const scores = [...outputs.scores];
    const best = Math.max(...scores);
    const chosen = outputs.chosen
      ? [...scores.keys()].filter((id) => outputs.chosen[id]).sort((a, b) => scores[b] - scores[a])
      : [scores.indexOf(best)];
    const labels = chosen.map((id) => this.labels[id]);
    return {
      label: labels[0] ?? "",
      labels,
      confidence: labels.length ? scores[chosen[0]] : 1 - best,
      familiarity: outputs.familiarity?.[0] ?? null,
      gate: outputs.gate[0],
      escalate: outputs.escalate[0] > 0,
      scores,
    };
  }

  async classify(text, options = {}) {
    const { scores, ...result } = await this.skim(text);
    throwIfAborted(options.signal);
    if (options.threshold !== undefined) result.escalate = result.gate > options.threshold;
    if (options.scores) {
      result.scores = Object.fromEntries(this.labels.map((label, id) => [label, scores[id]]));
    }
    if (!this.#server || !result.escalate) return { ...result, source: "skim" };
    const sent = Array.from(text.slice(0, 2 * MAX_CHARS)).slice(0, MAX_CHARS).join("");
    return this.#server.read(sent, this, { ...result, source: "fallback" }, options);
  }

  delete() {
    this.#runtime.delete();
  }
}

/** Return as many of a text's code points as the models read. */
function codePoints(text) {
  if (typeof text !== "string") throw new TypeError("A text must be a string.");
  const points = new Int32Array(Math.min(text.length, MAX_CHARS));
  let count = 0;
  for (let index = 0; index < text.length && count < points.length; count++) {
    points[count] = text.codePointAt(index);
    index += points[count] > 0xffff ? 2 : 1;
  }
  return points.subarray(0, count);
}
