// The keras_skim cascade for browsers: skim.tflite on LiteRT.js, and the reader on a server.
// keras_skim.d.ts describes each name.
import { Tensor, getGlobalLiteRtPromise, loadAndCompile, loadLiteRt } from "@litertjs/core";

const FORMAT_VERSION = 2;
const MAX_CHARS = 20000;
const MAX_REPLY_BYTES = 64 * 1024;
const DEFAULT_SECONDS = 2;
const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 30000;
const EXPLAINED_WORDS = 100;

export class ServerRefusedError extends Error {
  name = "ServerRefusedError";

  constructor(status, fallback) {
    super(
      status === 409
        ? "The server's model has other labels than this skim.tflite. Load the server's file."
        : `The server refused the token (HTTP ${status}).`,
    );
    Object.assign(this, { status, fallback });
  }
}

export class Cascade {
  stale = false;
  failure = null;
  #model;
  #server;
  #headers;
  #deadline;
  #points = new Int32Array(MAX_CHARS);
  #outage = null;

  static async load({ wasm, model, server, token, deadline }) {
    if (!model && !server) throw new TypeError("Give a model, a server or both.");
    if (deadline !== undefined && !(deadline > 0 && deadline < 2 ** 31)) {
      throw new RangeError("The deadline must be above 0.");
    }
    const cascade = new Cascade();
    cascade.#server = server ? checkedAddress(server) : null;
    cascade.#headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
    const [bytes] = await Promise.all([
      model instanceof Uint8Array ? model : cascade.#download(model),
      getGlobalLiteRtPromise() ?? loadLiteRt(wasm),
    ]);
    cascade.#model = await loadAndCompile(bytes, { accelerator: "wasm" });
    const about = await cascade.#run("serving_info", { zero: Int32Array.of(0) });
    const info = JSON.parse(new TextDecoder().decode(about.json));
    if (info.format_version > FORMAT_VERSION) {
      cascade.delete();
      throw new Error(`This model has format version ${info.format_version}. Upgrade the client.`);
    }
    cascade.#deadline = Math.ceil(deadline ?? 1000 * (info.deadline ?? DEFAULT_SECONDS));
    const { labels, model_id: modelId, multilabel = false, unknown = null } = info;
    const [threshold] = about.threshold;
    return Object.assign(cascade, { labels, modelId, multilabel, unknown, threshold });
  }

  async skim(text) {
    const length = writePoints(text, this.#points);
    // Each new length makes the runtime plan its graph again, so texts are padded to a few.
    const padded = Math.min(Math.max(2 ** Math.ceil(Math.log2(length + 1)), 128), MAX_CHARS);
    const inputs = { text: this.#points.fill(0, length, padded), length: Int32Array.of(padded) };
    const outputs = await this.#run("serving_fixed", inputs);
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

  async classify(text, { threshold = this.threshold, signal } = {}) {
    const { escalate, scores, ...skimmed } = await this.skim(text);
    signal?.throwIfAborted();
    if (!this.#server || !(skimmed.gate > threshold)) return { ...skimmed, source: "skim" };
    const fallback = { ...skimmed, source: "fallback" };
    const started = performance.now();
    if (started < this.#outage?.resume) return fallback;
    if (this.#outage) this.#outage.resume = started + this.#deadline; // One call tries again.

    let response;
    try {
      response = await this.#post(text, signal);
      if ([401, 403, 409].includes(response.status)) {
        throw new ServerRefusedError(response.status, fallback);
      }
      if (response.status !== 200) throw new Error(`The server answered HTTP ${response.status}.`);
      const { answer, stale, missing } = this.#parsed(await limitedText(response));
      this.#outage = null;
      this.stale = stale;
      this.failure = missing ? new Error("The server's reader gave no answer.") : null;
      return missing ? fallback : { ...skimmed, ...answer, source: "reader" };
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof ServerRefusedError) {
        this.#outage = null; // It is up, and every call must show the mistake.
        throw error;
      }
      const late = error.name === "TimeoutError" || error.name === "AbortError";
      this.failure = late ? new Error(`No answer within ${this.#deadline} ms.`) : error;
      this.#failed(started, 1000 * response?.headers.get("Retry-After") || 0);
      return fallback;
    }
  }

  async explain(text) {
    const { label, scores } = await this.skim(text);
    const id = label ? this.labels.indexOf(label) : scores.indexOf(Math.max(...scores));
    // Against the other ordinary labels, so that a word is not credited just for being known.
    const rival = (other) => other !== id && this.labels[other] !== this.unknown;
    const against = (all) =>
      this.multilabel ? 1 - all[id] : all.reduce((sum, x, other) => sum + x * rival(other), 0);
    const odds = (all) => Math.log(all[id] + 1e-12) - Math.log(against(all) + 1e-12);

    const parts = [...new Intl.Segmenter([], { granularity: "word" }).segment(text.slice(0, MAX_CHARS))];
    const weights = new Map();
    const words = [];
    for (const { segment, index } of parts.filter((part) => part.segment.trim())) {
      const key = segment.toLowerCase();
      if (!weights.has(key)) {
        if (weights.size === EXPLAINED_WORDS) break;
        const rest = parts.map((part) => (part.segment.toLowerCase() === key ? " " : part.segment));
        weights.set(key, odds(scores) - odds((await this.skim(rest.join(""))).scores));
      }
      words.push({ word: segment, start: index, end: index + segment.length, weight: weights.get(key) });
    }
    return words;
  }

  delete() {
    this.#model.delete();
  }

  async #run(signature, arrays) {
    const named = Object.entries(arrays).map(([name, array]) => [name, new Tensor(array)]);
    const inputs = Object.fromEntries(named);
    let outputs = {};
    try {
      outputs = await this.#model.run(signature, inputs);
      const copies = Object.entries(outputs).map(([name, t]) => [name, t.toTypedArray().slice()]);
      return Object.fromEntries(copies);
    } finally {
      for (const tensor of [...Object.values(inputs), ...Object.values(outputs)]) tensor.delete();
    }
  }

  async #download(address) {
    // The token goes to the server, and to no other host of a model.
    const response = await (address
      ? fetch(address)
      : fetch(`${this.#server}/v1/skim.tflite`, { headers: this.#headers }));
    if (!address && [401, 403].includes(response.status)) {
      throw new ServerRefusedError(response.status);
    }
    if (!response.ok) throw new Error(`Could not download the model (HTTP ${response.status}).`);
    return new Uint8Array(await response.arrayBuffer());
  }

  #post(text, signal) {
    const deadline = AbortSignal.timeout(this.#deadline);
    const texts = [Array.from(text.slice(0, 2 * MAX_CHARS)).slice(0, MAX_CHARS).join("")];
    return fetch(`${this.#server}/v1/read`, {
      method: "POST",
      headers: [...this.#headers, ["Content-Type", "application/json"]],
      body: JSON.stringify({ texts, model_id: this.modelId, labels: this.labels, fallbacks: true }),
      redirect: "error", // A redirect would send the text to another place.
      signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
    });
  }

  /** Check a reply's every field. A parser's own error might quote it. */
  #parsed(reply) {
    try {
      const body = JSON.parse(reply);
      const [result, extra] = body.results;
      const { confidence, familiarity = null } = result;
      const labels = this.multilabel ? result.labels : [result.label];
      const known = labels.every((label) => this.labels.includes(label));
      if (known && extra === undefined && isShare(confidence) && isShare(familiarity ?? 0)) {
        const answer = { label: labels[0] ?? "", labels, confidence, familiarity };
        return { answer, stale: body.stale === true, missing: result.fallback === true };
      }
    } catch {}
    throw new Error("The server's answer makes no sense.");
  }

  /** Leave the server alone for a pause that doubles. Calls that fail together count once. */
  #failed(started, retryAfter) {
    if (started < this.#outage?.since) return;
    const doubled = 2 * (this.#outage?.pause ?? 0);
    const pause = Math.min(Math.max(doubled, FIRST_PAUSE, retryAfter), LONGEST_PAUSE);
    const since = performance.now();
    this.#outage = { pause, since, resume: since + pause };
  }
}

/** Refuse a relative address, which would send texts to the page's own host. */
function checkedAddress(server) {
  const url = /^https?:\/\/[^/]/i.test(server) && URL.canParse(server) && new URL(server);
  if (!url || url.username || url.password || url.search) {
    throw new TypeError(
      "The server's address must look like https://example.com, with no password or query in it.",
    );
  }
  return (url.origin + url.pathname).replace(/\/+$/, "");
}

async function limitedText(response) {
  const reader = response.body.getReader();
  const chunks = [];
  for (let size = 0, part; !(part = await reader.read()).done; chunks.push(part.value)) {
    if ((size += part.value.length) > MAX_REPLY_BYTES) {
      reader.cancel();
      throw new Error(`The server's answer is over ${MAX_REPLY_BYTES} bytes.`);
    }
  }
  return new Blob(chunks).text();
}

function isShare(value) {
  return typeof value === "number" && value >= 0 && value <= 1;
}

/** Write as many of a text's code points as fit, and return how many that is. */
function writePoints(text, points) {
  if (typeof text !== "string") throw new TypeError("A text must be a string.");
  let count = 0;
  for (let index = 0; index < text.length && count < points.length; count++) {
    points[count] = text.codePointAt(index);
    index += points[count] > 0xffff ? 2 : 1;
  }
  return count;
}
