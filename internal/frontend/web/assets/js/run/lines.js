// The parts that a transcript's short rows are made of.

/** @import { IconName } from "../ui/icons.js" */
/** @import { Tone } from "../ui/parts.js" */
/** @import { Context, Look } from "./rows.js" */
import { link } from "../lib/address.js";
import { h } from "../lib/dom.js";

/** One quiet line. @param {IconName} picture @param {Child} text @param {Tone} [tone] @param {Child} [more] @returns {Look} */
export const line = (picture, text, tone, more) => ({ icon: picture, tone, body: [h("p", "aside-line", text), more] });

/** @param {{actor?: string}} data */
export const by = (data) => data.actor && ` by ${data.actor}`;

/** @param {{delegationId: string}} data @param {Context} context */
export const named = ({ delegationId }, { path }) => link(`${path}/${encodeURIComponent(delegationId)}`, "mono", delegationId);
