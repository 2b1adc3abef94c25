// Paths are from the root of the checkout. A later entry adds to the earlier ones that match.
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/"] },
  js.configs.recommended,
  { files: ["src/js/runtime.js", "**/*.mjs"], languageOptions: { globals: globals.node } },
  {
    // Translated code uses what it defines.
    files: ["src/js/runtime.js"],
    languageOptions: { sourceType: "script" },
    rules: { "no-unused-vars": ["error", { vars: "local" }] },
  },
];
