// The demo page: loading the model, asking about a text, and the threshold's slider.
import { breakable, card, percent } from "./card.js";

const EARLIER_ANSWERS = 10;
const element = (id) => document.getElementById(id);
const counts = { all: 0, kept: 0 };
let cascade;
let threshold;

async function connect(token) {
  showNotice("Loading the model…");
  try {
    const { Cascade } = await import("./keras_skim.js").catch(() => {
      throw new Error("Could not download the page's scripts.");
    });
    const loaded = await Cascade.load({
      wasm: new URL("litert/core/wasm/", import.meta.url).href,
      server: new URL("..", import.meta.url).href,
      token,
    });
    await loaded.skim("ready"); // The first run is slow, and would be shown as a text's time.
    cascade?.delete();
    cascade = loaded;
  } catch (error) {
    if (error.status === 401) element("unlock").hidden = false;
    if (error.status === 401 && !token) showNotice("This server needs its token.");
    else showNotice(error.message + (element("unlock").hidden ? " Reload to try again." : ""));
    return;
  }
  element("capture").hidden = !(await serverCaptures(token));
  showNotice("");
  element("about").textContent = `Model ${cascade.modelId}, with ${cascade.labels.length} labels`;
  element("labels").replaceChildren(...breakable(cascade.labels.join(", ")));
  element("unlock").hidden = true;
  element("demo").hidden = false;
  slide(homePosition());
}

/** If this cannot be learnt, the page has no warning, and so tells the server to keep nothing. */
async function serverCaptures(token) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const options = { headers, signal: AbortSignal.timeout(5000) };
  const about = fetch(new URL("../v1/model", import.meta.url), options).then((reply) => reply.json());
  return about.then(({ capture }) => capture === true).catch(() => false);
}

function showNotice(message) {
  element("notice").textContent = message;
}

/** The model's own threshold is in the middle of the slider, unless it sends all texts or none. */
function homePosition() {
  return cascade.threshold < 0 ? 0 : cascade.threshold >= 1 ? 1 : 0.5;
}

function slide(position) {
  const middle = homePosition() === 0.5 ? cascade.threshold : 0.5;
  const share = 2 * position - 1;
  threshold = position === 0 ? -1 : position === 1 ? 1 : middle + share * (share < 0 ? middle : 1 - middle);
  element("threshold").value = position;
  element("threshold-value").textContent = { 0: "send all", 1: "send none" }[position] ?? threshold.toFixed(2);
}

/** Return a text's result. The notice is about the server, so only a text that is sent changes it. */
async function classify(text) {
  try {
    const result = await cascade.classify(text, {
      threshold,
      scores: cascade.multilabel,
      capture: !element("capture").hidden, // The server may have restarted with --capture.
      retry: true, // A person who presses the button expects the server to be asked.
    });
    if (result.source === "fallback") showNotice(`${cascade.failure.message} The skim model answered.`);
    if (result.source === "reader") {
      showNotice(cascade.stale ? "The server has a new model. Reload." : "");
      element("capture").hidden = !cascade.captures;
    }
    return result;
  } catch (error) {
    if (!error.fallback) throw error;
    showNotice(error.status === 409 ? "The server has other labels now. Reload." : error.message);
    if (error.status === 401) element("unlock").hidden = false;
    return error.fallback;
  }
}

async function answer(text) {
  const started = performance.now();
  const result = await classify(text);
  const milliseconds = performance.now() - started;
  const { label, scores } = await cascade.skim(text);
  const explained = label || cascade.labels[scores.indexOf(Math.max(...scores))];
  const words = await cascade.explain(text);
  element("earlier").prepend(...element("latest").children);
  element("earlier").children[EARLIER_ANSWERS]?.remove();
  element("latest").append(card(text, result, { milliseconds, explained, words }));

  counts.all += 1;
  counts.kept += result.source === "skim"; // A text that fell back was sent, and may have arrived.
  element("kept").value = counts.kept / counts.all;
  element("share").textContent = `${percent(counts.kept / counts.all)} (${counts.kept} of ${counts.all})`;
}

/** Run a form's action, and show meanwhile that the page is waiting. It takes one at a time. */
function onSubmit(form, waiting, action) {
  const button = form.querySelector("button");
  const name = button.textContent;
  button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault()); // A double click.
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    Object.assign(button, { ariaDisabled: "true", textContent: waiting });
    await new Promise((drawn) => setTimeout(drawn));
    await action().catch((error) => showNotice(error.message));
    Object.assign(button, { ariaDisabled: null, textContent: name });
  });
}

onSubmit(element("unlock"), "Connecting…", () => connect(element("token").value.trim()));
onSubmit(element("ask"), "Waiting for the answer…", () => answer(element("text").value));
element("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    if (!event.repeat) element("ask").requestSubmit();
  }
});
element("threshold").addEventListener("input", (event) => slide(event.target.valueAsNumber));
element("reset").addEventListener("click", () => slide(homePosition()));
connect();
