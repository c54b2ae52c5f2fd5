// The choice of how hard a model thinks.

import { select } from "./parts.js";

const levels = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/** @param {string} unset what holds if no level is chosen */
export const effortSelect = (unset) => select("Effort", [["", unset], ...levels.map((level) => /** @type {[string, string]} */ ([level, level]))], "");
