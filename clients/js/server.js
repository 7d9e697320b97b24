// Asking `keras-skim serve` about one text. This file also runs in React Native, so it does without
// what is missing there: URL.canParse, AbortSignal's static methods, and streamed bodies.

const MAX_REPLY_BYTES = 64 * 1024;
const BYTES_A_SCORE = 256;
const FIRST_PAUSE = 1000;
const LONGEST_PAUSE = 30000;

export class ServerRefusedError extends Error {
  constructor(status, fallback) {
    super(
      status === 409
        ? "The server's model has other labels than this skim.tflite. Load the server's file."
        : `The server refused the token (HTTP ${status}).`,
    );
    Object.assign(this, { name: "ServerRefusedError", status, fallback });
  }
}

/** A server, and what its last reply said of it. */
export class Server {
  stale = false;
  captures = false;
  failure = null;
  #deadline;
  #outage = null;

  constructor(address, token, deadline) {
    // A relative address would send texts to the page's own host.
    if (!/^https?:\/\/[^\s/\\?#@]+(\/[^\s?#]*)?$/i.test(address)) {
      throw new TypeError(
        "The server's address must look like https://example.com, with no password or query in it.",
      );
    }
    token = token?.trim() ?? "";
    if (!/^[!-~]*$/.test(token)) {
      throw new TypeError("A token takes only ASCII letters, digits and punctuation, and no spaces.");
    }
    if (deadline !== undefined && !(deadline > 0 && deadline < 2 ** 31)) {
      throw new RangeError("The deadline must be above 0.");
    }
    this.address = String(address).replace(/\/+$/, "");
    this.headers = token ? { Authorization: `Bearer ${token}` } : {};
    this.#deadline = deadline;
  }

  /** Return the reader's result for a text, or else `fallback`. */
  async read(text, model, fallback, { signal, scores = false, capture = true, retry = false }) {
    const deadline = Math.ceil(this.#deadline ?? model.deadline);
    const started = performance.now();
    if (!retry && started < this.#outage?.resume) return fallback;
    if (this.#outage) this.#outage.resume = started + deadline; // Only one call tries again.

    const { modelId, labels } = model;
    const question = { texts: [text], model_id: modelId, labels, scores, capture, fallbacks: true };
    const controller = new AbortController();
    const abort = () => controller.abort();
    const timer = setTimeout(abort, deadline);
    signal?.addEventListener("abort", abort);
    let response;
    try {
      response = await this.#post(question, controller.signal);
      if ([401, 403, 409].includes(response.status)) {
        throw new ServerRefusedError(response.status, fallback);
      }
      if (response.status !== 200) throw new Error(`The server answered HTTP ${response.status}.`);
      const limit = MAX_REPLY_BYTES + (scores ? BYTES_A_SCORE * labels.length : 0);
      const reply = parsed(await limitedText(response, limit), model, scores);
      this.#outage = null;
      this.stale = reply.stale;
      this.captures = reply.captures;
      this.failure = reply.missing ? new Error("The server's reader gave no answer.") : null;
      return reply.missing ? fallback : { ...fallback, ...reply.answer, source: "reader" };
    } catch (error) {
      throwIfAborted(signal);
      if (error instanceof ServerRefusedError) {
        this.#outage = null; // It is up, and every call must show the mistake.
        throw error;
      }
      this.failure = controller.signal.aborted
        ? new Error(`No answer within ${deadline} ms.`)
        : error instanceof TypeError // Each browser has its own words for a broken connection.
          ? new Error("The server could not be reached.", { cause: error })
          : error;
      this.#pause(started, 1000 * response?.headers.get("Retry-After") || 0);
      return fallback;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      abort(); // Let go of a body that was not read to its end.
    }
  }

  #post(question, signal) {
    return fetch(`${this.address}/v1/read`, {
      method: "POST",
      headers: { ...this.headers, "Content-Type": "application/json" },
      body: JSON.stringify(question),
      redirect: "error", // A redirect would send the text to another place.
      signal,
    });
  }

  /** Leave the server alone for a pause that doubles. Calls that fail together count once. */
  #pause(started, retryAfter) {
    if (started < this.#outage?.since) return;
    const doubled = 2 * (this.#outage?.pause ?? 0);
    const pause = Math.min(Math.max(doubled, FIRST_PAUSE, retryAfter), LONGEST_PAUSE);
    const since = performance.now();
    this.#outage = { pause, since, resume: since + pause };
  }
}

export function throwIfAborted(signal) {
  if (!signal?.aborted) return;
  throw signal.reason ?? Object.assign(new Error("The call was aborted."), { name: "AbortError" });
}

async function limitedText(response, limit) {
  const tooLong = () => new Error(`The server's answer is over ${limit} bytes.`);
  if (!response.body) {
    const text = await response.text(); // React Native has already taken the whole body.
    if (text.length > limit) throw tooLong();
    return text;
  }
  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let text = "";
  for (let size = 0, part; !(part = await reader.read()).done; ) {
    if ((size += part.value.length) > limit) throw tooLong();
    text += decoder.decode(part.value, { stream: true });
  }
  return text;
}

/** Check a reply's every field. The parser's own error is dropped, since it may quote the reply. */
function parsed(reply, model, withScores) {
  try {
    const body = JSON.parse(reply);
    const [result, extra] = body.results;
    const { confidence, familiarity = null, scores } = result;
    const labels = model.multilabel ? result.labels : [result.label];
    const known = labels.every((label) => model.labels.includes(label));
    const scored = withScores ? model.labels.map((label) => scores[label]) : [];
    if (known && extra === undefined && [confidence, familiarity ?? 0, ...scored].every(isShare)) {
      return {
        answer: { label: labels[0] ?? "", labels, confidence, familiarity, ...(withScores && { scores }) },
        stale: body.stale === true,
        captures: body.capture === true,
        missing: result.fallback === true,
      };
    }
  } catch {}
  throw new Error("The server's answer makes no sense.");
}

function isShare(value) {
  return typeof value === "number" && value >= 0 && value <= 1;
}
