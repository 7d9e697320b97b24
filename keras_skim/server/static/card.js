// One answer's card on the demo page. Texts and labels reach it only as text nodes.
const SOURCES = {
  skim: "Skim, on device",
  reader: "Reader, on server",
  fallback: "Skim, as fallback",
};
const MAX_CHARS = 20000;
const UNFAMILIAR = 0.5;

export const percent = (share) => `${Math.round(100 * share)}%`;

/** Return the card of a text's result. `words` are the skim model's, for the label `explained`. */
export function card(text, result, { milliseconds, explained, words }) {
  const { labels, scores, confidence, familiarity, gate, source } = result;
  const article = copyOf("answer");
  const part = (name) => article.querySelector(`.${name}`);
  const unfamiliar = familiarity !== null && familiarity < UNFAMILIAR;
  const verdicts = labels.map((label) => verdict(label, scores?.[label] ?? confidence, unfamiliar));
  part("verdicts").append(...(labels.length ? verdicts : [verdict("No label", confidence, unfamiliar)]));
  part("text").append(...highlighted(text, words));
  part("explained").append(...breakable(explained));
  part("key").classList.toggle("needed", labels.join() !== explained); // Or the marks would mislead.
  part("unread").textContent = unread(text, words);
  part("source").textContent = SOURCES[source];
  part("familiarity").textContent = familiarity === null ? "" : `familiarity ${familiarity.toFixed(2)}`;
  part("cost").textContent = `gate ${gate.toFixed(2)} · ${milliseconds.toFixed(1)} ms`;
  article.dataset.source = source;
  return article;
}

/** Let a name such as card_not_working or CardNotWorking wrap between its words. */
export function breakable(label) {
  const words = label.split(/(?<=[_./:])|(?<=\p{Ll})(?=\p{Lu})/u);
  return words.flatMap((word) => [document.createElement("wbr"), word]).slice(1);
}

function copyOf(template) {
  return document.getElementById(template).content.firstElementChild.cloneNode(true);
}

function verdict(label, score, unfamiliar) {
  const row = copyOf("verdict");
  row.querySelector(".label").append(...breakable(label));
  // A label that was picked for a text unlike any in training deserves no percentage.
  const sure = `${score > 0.99 ? "over 99%" : percent(score)} sure`;
  row.querySelector(".confidence").textContent = unfamiliar ? "unfamiliar text" : sure;
  return row;
}

/** Mark each word by how hard it pushed the skim model, toward its answer or against it. */
function highlighted(text, words) {
  const strongest = Math.max(1, ...words.map(({ weight }) => Math.abs(weight)));
  const parts = [];
  let shown = 0;
  for (const { word, start, end, weight } of words) {
    if (Math.abs(weight) < 0.1 * strongest) continue;
    const mark = Object.assign(document.createElement("mark"), { textContent: word });
    mark.className = weight > 0 ? "toward" : "against";
    mark.title = `${weight > 0 ? "+" : ""}${weight.toFixed(2)}`;
    mark.style.setProperty("--strength", percent((0.55 * Math.abs(weight)) / strongest));
    parts.push(text.slice(shown, start), mark);
    shown = end;
  }
  return [...parts, text.slice(shown)];
}

/** Say which part of a very long text was not read, or has no marks. */
function unread(text, words) {
  const first = (count) => `the first ${count.toLocaleString("en")} characters`;
  const weighed = words.at(-1)?.end ?? 0;
  return [
    [...text].length > MAX_CHARS ? `The models read only ${first(MAX_CHARS)}.` : "",
    text.slice(weighed, MAX_CHARS).trim() ? `Words are marked only in ${first(weighed)}.` : "",
  ].join(" ").trim();
}
