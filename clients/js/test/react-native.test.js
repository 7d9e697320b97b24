import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { register } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { AbortController, AbortSignal } from "abort-controller";
import XMLHttpRequest from "xhr2";

// React Native's own fetch and AbortController are these packages, which lack much of a browser's.
Object.assign(globalThis, { AbortController, AbortSignal, XMLHttpRequest });
Object.defineProperty(globalThis, "Blob", { value: undefined }); // xhr2 cannot make one.
globalThis.fetch = (await import("whatwg-fetch")).fetch;
register("./hooks.js", import.meta.url);
const { Cascade, ServerRefusedError } = await import("keras-skim/react-native");

const ROOT = join(import.meta.dirname, "../../..");
const [EASY, HARD] = ["A dull, witless mess.", "Some of it works, and some of it does not."];
const PATIENT = 60000; // A deadline that a busy machine does not reach.
const exported = (path) => JSON.parse(readFileSync(join(ROOT, "export", path), "utf8"));
const near = (actual, expected, name) => assert.ok(Math.abs(actual - expected) <= 1e-4, name);

function load(folder, options) {
  const model = { url: join(ROOT, "export", folder, "skim.tflite") };
  return Cascade.load({ model, info: exported(`${folder}/skim.json`), ...options });
}

/** Start a Python server for the rest of a test. Its first line ends with its address. */
async function start(t, ...args) {
  const env = { ...process.env, KERAS_SKIM_TOKEN: "secret" };
  const child = spawn(process.env.PYTHON, args, { cwd: ROOT, env, stdio: ["pipe", "pipe", "ignore"] });
  t.after(() => child.kill());
  const [line] = await once(createInterface(child.stdout), "line");
  return [child, line.split(" ").at(-1)];
}

for (const folder of ["sst", "examples/unknown", "examples/multilabel"]) {
  test(`${folder} passes the conformance cases, all at once`, async () => {
    const { cases } = exported(folder === "sst" ? "conformance.json" : `${folder}/conformance.json`);
    const cascade = await load(folder);
    const fitting = cases.filter(({ text }) => [...text].length <= 1024);
    const results = await Promise.all(fitting.map(({ text }) => cascade.skim(text)));
    for (const [row, { name, ...expected }] of fitting.entries()) {
      const { labels, escalate, scores, gate, familiarity } = results[row];
      assert.deepEqual([labels, escalate], [expected.labels, Boolean(expected.escalate)], name);
      scores.forEach((score, id) => near(score, expected.scores[id], name));
      near(gate, expected.gate, name);
      near(familiarity, expected.familiarity, name);
    }
    cascade.delete();
  });
}

test("with no server, a hard text and one that does not fit are answered and marked", async () => {
  const cascade = await load("sst");
  for (const [text, hard] of [[EASY, false], [HARD, true], [EASY.padEnd(1024) + "Not!", true]]) {
    const { source, escalate } = await cascade.classify(text);
    assert.deepEqual([source, escalate], ["skim", hard]);
  }
});

test("another model's skim.json is refused", async () => {
  const info = exported("examples/multilabel/skim.json");
  await assert.rejects(load("sst", { info }), /different models/);
});

test("it escalates to a real server, and falls back when that stops", async (t) => {
  const [child, server] = await start(t, "-m", "keras_skim.serve", "export/sst", "--port", "0");
  const cascade = await load("sst", { server, token: "secret", deadline: PATIENT });
  const sources = async () => [(await cascade.classify(EASY)).source, (await cascade.classify(HARD)).source];
  assert.deepEqual(await sources(), ["skim", "reader"]);
  const stranger = await load("sst", { server, token: "wrong", deadline: PATIENT });
  await assert.rejects(stranger.classify(HARD), ServerRefusedError);
  child.kill();
  await once(child, "exit");
  assert.deepEqual(await sources(), ["skim", "fallback"]);
});

test("each behaviour of a server has its outcome", async (t) => {
  const [, address] = await start(t, "tests/behaviours.py");
  const skimmed = await (await load("sst")).classify(HARD);
  for (const [number, { name, ...behaviour }] of exported("server_behaviours.json").entries()) {
    const server = `${address}/${number}`;
    const cascade = await load("sst", { server, deadline: behaviour.fault ? 500 : PATIENT });
    const expected = [{ ...skimmed, source: "fallback", ...behaviour.result }, "refused" in behaviour];
    for (let call = 0; call < 3; call++) {
      const outcome = await cascade.classify(HARD).then((r) => [r, false], (e) => [e.fallback, true]);
      assert.deepEqual(outcome, expected, name);
    }
    // On a busy machine a call can run out of time before it arrives, or a pause can end.
    const calls = await (await fetch(`${server}/`)).json();
    assert.deepEqual([calls < 3, cascade.stale], ["pauses" in behaviour, "stale" in behaviour], name);
    cascade.delete();
  }
});

test("a caller can abort a text that is waiting, which does not count against the server", async (t) => {
  const [, address] = await start(t, "tests/behaviours.py");
  const hangs = exported("server_behaviours.json").findIndex(({ fault }) => fault === "hang");
  const cascade = await load("sst", { server: `${address}/${hangs}`, deadline: PATIENT });
  const controller = new AbortController();
  setTimeout(() => controller.abort(), 50);
  await assert.rejects(cascade.classify(HARD, { signal: controller.signal }), { name: "AbortError" });
  assert.equal(cascade.failure, null);
});
