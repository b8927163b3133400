// Builds the console into the Python package, where it is committed, so that installing DLOS needs no Node.js.
// With --check, fails if what is committed is stale.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const TARGET = "../kernel/dlos/features/console/built";
const LIBRARIES = ["preact", "uplot", "diff", "@dagrejs/dagre", "@dagrejs/graphlib"];

const { outputFiles } = await build({
  entryPoints: { main: "src/main.tsx" },
  bundle: true,
  minify: true,
  charset: "utf8",
  target: ["chrome123", "firefox125", "safari17.5"],
  legalComments: "none",
  banner: { js: "// Built from console/. The libraries in it are credited in licences.txt." },
  outdir: TARGET,
  write: false,
});
const licences = LIBRARIES.map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
const files = new Map([
  ...outputFiles.map((file) => [basename(file.path), file.text]),
  ...readdirSync("public").map((name) => [name, readFileSync(`public/${name}`, "utf8")]),
  ["licences.txt", licences.join("\n\n")],
]);

if (process.argv.includes("--check")) {
  const present = readdirSync(TARGET);
  const isFresh = (name) => files.get(name) === readFileSync(`${TARGET}/${name}`, "utf8");
  if (present.length !== files.size || !present.every(isFresh)) {
    console.error("kernel/dlos/features/console/built is stale. Run `npm run build` in console/.");
    process.exit(1);
  }
} else {
  rmSync(TARGET, { recursive: true, force: true });
  mkdirSync(TARGET);
  for (const [name, text] of files) writeFileSync(`${TARGET}/${name}`, text);
}
