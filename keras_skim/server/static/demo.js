// The demo page. Texts and labels reach it only through textContent.
import { Cascade, ServerRefusedError } from "./keras_skim.js";

const SOURCES = {
  skim: "Skim, on device",
  reader: "Reader, on server",
  fallback: "Skim, as fallback",
};
const EARLIER_ANSWERS = 10;
const SHOWN_CHARS = 300;
const UNFAMILIAR = 0.5;
const element = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
const counts = { all: 0, kept: 0 };
let cascade;
let threshold;
let turn = Promise.resolve();

async function connect(token) {
  try {
    const loaded = await Cascade.load({
      wasm: new URL("litert/core/wasm/", import.meta.url).href,
      server: new URL("..", import.meta.url).href,
      token,
    });
    await loaded.skim("ready"); // The first run is slow, and would be shown as a text's time.
    cascade?.delete();
    cascade = loaded;
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const about = await fetch(new URL("../v1/model", import.meta.url), { headers });
    element("capture").hidden = !(await about.json()).capture;
  } catch (error) {
    const asking = error.status === 401 && !token;
    showError(error, asking ? "This server needs its token." : error.message);
    return;
  }
  element("notice").textContent = "";
  element("about").textContent = `Model ${cascade.modelId}, with ${cascade.labels.length} labels`;
  element("labels").textContent = cascade.labels.join(", ");
  element("unlock").hidden = true;
  element("demo").hidden = false;
  setThreshold(cascade.threshold);
}

function showError(error, message) {
  element("notice").textContent = message;
  if (error instanceof ServerRefusedError && error.status === 401) element("unlock").hidden = false;
}

/** The most that the skim model can doubt. Only an unfamiliar text's gate is higher. */
function mostDoubt() {
  return cascade.multilabel ? 0.5 : 1 - 1 / cascade.labels.length;
}

function setThreshold(value) {
  threshold = value;
  element("threshold").value = value / mostDoubt();
  const name = value < 0 ? "send all" : value >= 1 ? "send none" : value.toFixed(2);
  element("threshold-value").textContent = name;
}

function slide(position) {
  setThreshold(position === 0 ? -1 : position === 1 ? 1 : position * mostDoubt());
}

async function classify(text, limit) {
  const started = performance.now();
  let result;
  try {
    result = await cascade.classify(text, { threshold: limit });
    element("notice").textContent = cascade.stale ? "The server has a new model. Reload." : "";
    if (result.source === "fallback") {
      element("notice").textContent = `No answer from the server. ${cascade.failure?.message ?? ""}`;
    }
  } catch (error) {
    showError(error, error.status === 409 ? "The server has other labels now. Reload." : error.message);
    result = error.fallback;
  }
  const milliseconds = performance.now() - started;
  if (result) showAnswer(text, result, milliseconds, await cascade.skim(text), await cascade.explain(text));
  else element("earlier").prepend(...element("latest").children);
}

/** Mark each word by how hard it pushed the skim model, toward its answer or against it. */
function highlighted(text, words) {
  const strongest = Math.max(1, ...words.map(({ weight }) => Math.abs(weight)));
  const parts = [];
  let shown = 0;
  for (const { word, start, end, weight } of words) {
    if (end > SHOWN_CHARS || Math.abs(weight) < 0.1 * strongest) continue;
    const mark = Object.assign(document.createElement("mark"), { textContent: word });
    mark.className = weight > 0 ? "toward" : "against";
    mark.title = `${weight > 0 ? "+" : ""}${weight.toFixed(2)}`;
    mark.style.setProperty("--strength", percent((0.55 * Math.abs(weight)) / strongest));
    parts.push(text.slice(shown, start), mark);
    shown = end;
  }
  return [...parts, text.slice(shown, SHOWN_CHARS)];
}

function showAnswer(text, { labels, confidence, familiarity, gate, source }, milliseconds, skimmed, words) {
  const card = element("answer").content.firstElementChild.cloneNode(true);
  const unfamiliar = familiarity !== null && familiarity < UNFAMILIAR;
  // A label that was picked for a text unlike any in training deserves no percentage.
  const sure = `${confidence > 0.99 ? "over 99%" : percent(confidence)} sure`;
  const fields = {
    label: labels.join(" + ") || "No label",
    confidence: unfamiliar ? "unfamiliar text" : sure,
    explained: skimmed.label || cascade.labels[skimmed.scores.indexOf(Math.max(...skimmed.scores))],
    source: SOURCES[source],
    cost: `gate ${gate.toFixed(2)} · ${milliseconds.toFixed(1)} ms`,
    familiarity: familiarity === null ? "" : `familiarity ${familiarity.toFixed(2)}`,
  };
  for (const [name, value] of Object.entries(fields)) {
    card.querySelector(`.${name}`).textContent = value;
  }
  card.querySelector(".text").append(...highlighted(text, words));
  card.dataset.source = source;
  element("earlier").prepend(...element("latest").children);
  element("earlier").children[EARLIER_ANSWERS]?.remove();
  element("latest").append(card);

  counts.all += 1;
  counts.kept += source === "skim"; // A text that fell back may have been sent.
  element("kept").value = counts.kept / counts.all;
  element("share").textContent = `${percent(counts.kept / counts.all)} (${counts.kept} of ${counts.all})`;
}

element("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  connect(element("token").value.trim());
});
element("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  const [text, limit] = [element("text").value, threshold];
  turn = turn.then(() => classify(text, limit)); // Answers appear in the order of asking.
});
element("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    element("ask").requestSubmit();
  }
});
element("threshold").addEventListener("input", (event) => slide(event.target.valueAsNumber));
element("reset").addEventListener("click", () => setThreshold(cascade.threshold));
connect();
