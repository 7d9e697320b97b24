// Node's import hook. It swaps in the stand-in binding, and fails if anything loads LiteRT.js.
export function resolve(specifier, context, next) {
  if (specifier.startsWith("@litertjs/")) throw new Error("React Native cannot load LiteRT.js.");
  const standIn = new URL("fast-tflite.js", import.meta.url).href;
  return next(specifier === "react-native-fast-tflite" ? standIn : specifier, context);
}
