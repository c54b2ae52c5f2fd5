// Bundles the pages into the assets that the program embeds. With --check, it fails if those are not current.

import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const web = "../../internal/frontend/web";
const notice = (name, file) => `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8").replaceAll("*/", "")}`;

const { outputFiles } = await build({
  entryPoints: { app: `${web}/src/main.tsx`, offline: `${web}/src/offline.tsx`, style: `${web}/src/css/app.css` },
  outdir: `${web}/assets`,
  bundle: true,
  minify: true,
  lineLimit: 500,
  format: "esm",
  target: "es2024",
  jsx: "automatic",
  jsxImportSource: "preact",
  nodePaths: ["node_modules"],
  banner: { js: `/* Written by "./task web" from ../src. It includes these libraries:\n\n${notice("preact", "LICENSE")}\n${notice("marked", "LICENSE")}*/` },
  write: false,
});

for (const { path, text } of outputFiles) {
  // In a saved page, an HTML parser would take these for the start of a comment and the end of the script.
  const safe = text.replaceAll("<!--", "\\x3c!--").replace(/<(?=\/?script)/gi, "\\x3c");
  if (!process.argv.includes("--check")) writeFileSync(path, safe);
  else if (readFileSync(path, "utf8") !== safe) throw new Error(`${path} is not current: run "./task web"`);
}
