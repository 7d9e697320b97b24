import type { Result } from "./cascade.js";

/** The server is up, but the token is wrong or its model has other labels. */
export class ServerRefusedError extends Error {
  status: number;
  /** The skim model's result, for an app that wants to carry on. */
  fallback?: Result;
}

/** Used by `Cascade.load`. It throws if the address, the token or the deadline cannot be right. */
export class Server {
  constructor(address: string | URL, token?: string, deadline?: number);
}
