// The views of one run, which an offline page has too.

import { delegationPage } from "./delegation.js";
import { findingsPage } from "./findings.js";
import { rulesPage } from "./rules.js";
import { tracePage } from "./trace.js";
import { transcriptPage } from "./transcript.js";

/** @type {Route[]} */
export const runRoutes = [
  [/^\/runs\/([^/]+)$/, tracePage],
  [/^\/runs\/([^/]+)\/transcript$/, transcriptPage],
  [/^\/runs\/([^/]+)\/findings$/, findingsPage],
  [/^\/runs\/([^/]+)\/rules$/, rulesPage],
  [/^\/runs\/([^/]+)\/([Dd]-\d+)$/, delegationPage],
];
