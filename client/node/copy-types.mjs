// Keyv has one set of types for CommonJS and one for ES modules, and TypeScript does not
// let them mix. In a folder of ES modules, a copy of our declarations names the second set.
import { cpSync, readdirSync, writeFileSync } from "node:fs";

for (const file of readdirSync("dist", { recursive: true })) {
  if (file.endsWith(".d.ts") && !file.startsWith("esm")) {
    cpSync(`dist/${file}`, `dist/esm/${file}`);
  }
}
writeFileSync("dist/esm/package.json", JSON.stringify({ type: "module" }));
