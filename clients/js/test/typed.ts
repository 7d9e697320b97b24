import { Cascade, ServerRefusedError, type Result } from "keras-skim/react-native";

const info = { model_id: "id", labels: ["bad", "good"], outputs: ["gate"] };
const cascade = await Cascade.load({ model: 1, info, server: "https://example.com" });
export const result: Result | undefined = await cascade
  .classify("A text")
  .catch((error: ServerRefusedError) => error.fallback);
// @ts-expect-error: skim.json is needed.
Cascade.load({ model: 1 });
