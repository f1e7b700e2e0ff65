import js from "@eslint/js";

// tsc checks names, and knows Node's globals.
export default [js.configs.recommended, { rules: { "no-undef": "off" } }];
