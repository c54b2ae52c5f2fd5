// Bundles the pages into the assets that the program embeds. With --check, it fails if those are not current.

import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const web = "../../internal/frontend/web";
const notice = (name, file) => `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8").replaceAll("*/", "")}`;

const { outputFiles } = await build({
  entryPoints: { app: `${web}/src/main.tsx`, offline: `${web}/src/offline.tsx`, verifier: `${web}/src/verifier/main.tsx`, style: `${web}/src/css/app.css` },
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

// In a saved page, an HTML parser would take these for the start of a comment and the end of the script.
const files = new Map(outputFiles.map(({ path, text }) => [path, text.replaceAll("<!--", "\\x3c!--").replace(/<(?=\/?script)/gi, "\\x3c")]));

// The verifier is one file beside the program, and no asset of it.
const [code, sheet] = ["verifier.js", "style.css"].map((name) => [...files.keys()].find((path) => path.endsWith(name)));
const allowed = (path) => `'sha256-${createHash("sha256").update(files.get(path)).digest("base64")}'`;
files.set("../verify.html", `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src ${allowed(code)}; style-src ${allowed(sheet)}; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Check a Remit export</title>
<link rel="icon" href="data:,">
<style>${files.get(sheet)}</style>
<script type="module">${files.get(code)}</script>
</head>
<body class="verifier"><noscript>This page needs JavaScript. It uses no network.</noscript></body>
</html>
`);
files.delete(code);

for (const [path, text] of files) {
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (readFileSync(path, "utf8") !== text) throw new Error(`${path} is not current: run "./task web"`);
}
