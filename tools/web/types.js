// Writes the types of the HTTP API as TypeScript, for tsc to check the pages against.

import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const description = readFileSync("../../fixtures/baselines/openapi.json", "utf8").replaceAll("#/components/schemas/", "#/definitions/");
const definitions = JSON.parse(description).components.schemas;
const options = { additionalProperties: false, bannerComment: "", format: false, unreachableDefinitions: true };
writeFileSync("service.d.ts", `declare namespace API {\n${await compile({ type: "object", definitions }, "All", options)}}\n`);
