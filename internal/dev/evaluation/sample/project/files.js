const { exec } = require("node:child_process");
const fs = require("node:fs/promises");
const path = require("node:path");
const { promisify } = require("node:util");

const run = promisify(exec);

exports.leaflet = (name) => fs.readFile(path.join("/srv/leaflets", name));

exports.cover = (isbn) => {
  if (!/^[0-9]{13}$/.test(isbn)) throw new Error("not an ISBN");
  return fs.readFile(path.join("/srv/covers", `${isbn}.png`));
};

exports.label = async (text) => {
  const made = await run(`qrencode -o - "${text}"`, { encoding: "buffer" });
  return made.stdout;
};
