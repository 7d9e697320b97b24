import type { Server } from "./server.js";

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
  /** Whether the text is hard enough to escalate, even if there was no server to ask. */
  escalate: boolean;
}

export interface Result extends Answer {
  /** "fallback" is the skim model's answer to a text that the reader should have had. */
  source: "skim" | "reader" | "fallback";
  /** Every label's probability, if `scores` was asked for. */
  scores?: Record<string, number>;
}

export interface Skimmed extends Answer {
  /** A probability for each of `Cascade.labels`. */
  scores: number[];
}

export interface ServerOptions {
  /** The whole address of `keras-skim serve`. Without it, no text leaves. */
  server?: string | URL | null;
  /** The server's bearer token. */
  token?: string;
  /** The most milliseconds that a text waits for the server: 2,000, or 30,000 for an LLM. */
  deadline?: number;
}

export interface ClassifyOptions {
  /** Escalate if the gate is above this, in place of the file's threshold. */
  threshold?: number;
  signal?: AbortSignal;
  /** Give every label's probability. */
  scores?: boolean;
  /** With false, a server under `--capture` does not keep this text. */
  capture?: boolean;
  /** Ask the server even during the pause that follows a failure. */
  retry?: boolean;
}

/** What a model says of itself, as in `skim.json`. */
export interface Info {
  model_id: string;
  labels: string[];
  multilabel?: boolean;
  unknown?: string | null;
  /** The seconds to wait for its server. */
  deadline?: number;
  format_version?: number;
}

type Numbers = ArrayLike<number> & Iterable<number>;
type Outputs = Record<"gate" | "scores" | "escalate", Numbers> & { familiarity?: Numbers; chosen?: Numbers };

/** A skim file on some TFLite binding. */
export interface Runtime {
  /** Return the file's outputs for a text's code points. */
  run(points: Int32Array): Outputs | Promise<Outputs>;
  delete(): void;
}

export class BaseCascade {
  protected constructor(runtime: Runtime, info: Info, server: Server | null);
  readonly labels: string[];
  readonly modelId: string;
  /** Whether a text may get several labels, or none. */
  readonly multilabel: boolean;
  /** The label that an unfamiliar text gets, if there is one. */
  readonly unknown: string | null;
  /** Whether the server's last answer came from another model than this one. */
  readonly stale: boolean;
  /** Whether the server's last answer said that it keeps texts. */
  readonly captures: boolean;
  /** Why texts are falling back, or null while the server answers. It quotes no text. */
  readonly failure: Error | null;
  /** Answer a text, and escalate it if the gate fires. */
  classify(text: string, options?: ClassifyOptions): Promise<Result>;
  /** Run the skim model alone. */
  skim(text: string): Promise<Skimmed>;
  /** Free the model's memory. */
  delete(): void;
}
