/** What both models say of a text. */
export interface Answer {
  /** The answer. With several labels a text, it is the likeliest that is chosen, or "". */
  label: string;
  /** The chosen labels, likeliest first. */
  labels: string[];
  /** The label's score. */
  confidence: number;
  /** From 0 to 1. Under 0.5 the text is unlike the training texts. Null for a model before 0.4.0. */
  familiarity: number | null;
  /** How hard the text looks, from 0 to 1. */
  gate: number;
}

export interface Result extends Answer {
  /** "fallback" is the skim model's answer to a text that the reader should have had. */
  source: "skim" | "reader" | "fallback";
}

export interface Skimmed extends Answer {
  /** Whether the gate is above the file's threshold. */
  escalate: boolean;
  /** A probability for each of `Cascade.labels`. */
  scores: number[];
}

/** A stretch of a text, and how much it adds to the log-odds of the skim model's answer. */
export interface Word {
  word: string;
  start: number;
  end: number;
  weight: number;
}

export interface Options {
  /** Where you serve the `wasm/` folder of `@litertjs/core`. */
  wasm: string;
  /** skim.tflite or its address. By default, the server's. */
  model?: string | URL | Uint8Array;
  /** The whole address of `keras-skim serve`. Without it, no text leaves. */
  server?: string | URL | null;
  /** The server's bearer token. */
  token?: string;
  /** The most milliseconds that a text waits for the server: 2,000, or 30,000 for an LLM. */
  deadline?: number;
}

/** The server is up, but the token is wrong or its model has other labels. */
export class ServerRefusedError extends Error {
  status: number;
  /** The skim model's result, for an app that wants to carry on. */
  fallback?: Result;
}

export class Cascade {
  private constructor();
  static load(options: Options): Promise<Cascade>;
  readonly labels: string[];
  readonly modelId: string;
  readonly threshold: number;
  /** Whether a text may get several labels, or none. */
  readonly multilabel: boolean;
  /** The label that an unfamiliar text gets, if there is one. */
  readonly unknown: string | null;
  /** Whether the server's last answer came from another model than this one. */
  stale: boolean;
  /** Why texts are falling back, or null while the server answers. It quotes no text. */
  failure: Error | null;
  /** Answer a text, and escalate it if the gate fires. */
  classify(text: string, options?: { threshold?: number; signal?: AbortSignal }): Promise<Result>;
  /** Run the skim model alone. */
  skim(text: string): Promise<Skimmed>;
  /** Weigh the text's first 100 different words, in order, by running it without each. */
  explain(text: string): Promise<Word[]>;
  /** Free the model's memory. */
  delete(): void;
}
