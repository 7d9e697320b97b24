import type { ModelSource } from "react-native-fast-tflite";
import { BaseCascade, type Info, type ServerOptions } from "./cascade.js";

export type { Answer, ClassifyOptions, Result, Skimmed } from "./cascade.js";
export { ServerRefusedError } from "./server.js";

export interface Options extends ServerOptions {
  /** `require("./skim.tflite")`, or `{ url }`. */
  model: ModelSource;
  /** `require("./skim.json")`, from the same folder. */
  info: Info & { outputs: string[] };
}

export class Cascade extends BaseCascade {
  static load(options: Options): Promise<Cascade>;
}
