import { BaseCascade, type ServerOptions } from "./cascade.js";

export type { Answer, ClassifyOptions, Result, Skimmed } from "./cascade.js";
export { ServerRefusedError } from "./server.js";

/** A stretch of a text, and how much it adds to the log-odds of the skim model's answer. */
export interface Word {
  word: string;
  start: number;
  end: number;
  weight: number;
}

export interface Options extends ServerOptions {
  /** Where you serve the `wasm/` folder of `@litertjs/core`. */
  wasm: string;
  /** skim.tflite or its address. By default, the server's. */
  model?: string | URL | Uint8Array;
}

export class Cascade extends BaseCascade {
  static load(options: Options): Promise<Cascade>;
  readonly threshold: number;
  /** Weigh the text's first 1,000 different words, in order, by running it without each. */
  explain(text: string): Promise<Word[]>;
}
