// Requests to the HTTP API, and who makes them.

import { pause } from "./pace.js";
import { recall } from "./storage.js";

export const server = {
  /** An offline page answers from what it carries instead. @type {(path: string, init: RequestInit) => Promise<Response>} */
  send: (path, init) => fetch(`/api/v1${path}`, init),
  /** @type {Saved | undefined} */
  saved: undefined,
  /** @type {User} */
  user: { name: "", role: "viewer", release: "", format: 0, model: "", workspace: "" },
  refused: () => {},
};

export const mayOperate = () => server.user.role !== "viewer";
export const mayAdminister = () => server.user.role === "admin";

export class ApiError extends Error {
  /** @param {Failure} failure */
  constructor(failure, status = 0) {
    super(failure.message);
    this.code = failure.code;
    this.hint = failure.hint;
    this.cause = failure.cause ?? failure.message;
    this.option = failure.option;
    this.status = status;
  }
}

/** @param {unknown} error @returns {Failure} */
export const failureOf = (error) =>
  error instanceof ApiError ? error : { code: "page_error", message: error instanceof Error ? error.message : String(error) };

/** A template tag that escapes each value as one part of a path. @param {TemplateStringsArray} parts @param {(string | number)[]} values */
export const url = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** @param {string} path */
export const filePath = (path) => path.split("/").map(encodeURIComponent).join("/");

/** A query string without its empty values. @param {Record<string, string | number | undefined>} values */
export function params(values) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) if (value || value === 0) query.set(name, String(value));
  return query.size ? `?${query}` : "";
}

/** @param {string} path @param {RequestInit} init @returns {Promise<Response>} */
export async function request(path, init = {}, retries = 3) {
  const headers = new Headers(init.headers);
  headers.set("Authorization", `Bearer ${recall("token")}`);
  const response = await server.send(path, { ...init, headers, cache: "no-store" }).catch((error) => {
    if (init.signal?.aborted) throw error;
    throw new ApiError({ code: "server_unreachable", message: "Remit does not answer.", hint: "Check that remit serve is still running." });
  });
  if (response.ok) return response;
  if (response.status === 429 && retries > 0) {
    await pause(1000 * Math.min(5, Number(response.headers.get("Retry-After")) || 1), init.signal ?? undefined);
    return request(path, init, retries - 1);
  }
  if (response.status === 401) server.refused();
  const body = await response.json().catch(() => undefined);
  throw new ApiError(body?.error ?? { code: "server_unexpected", message: `The server answered ${response.status}.` }, response.status);
}

/** @param {string} path @param {AbortSignal} [signal] */
export const get = async (path, signal) => (await request(path, { signal })).json();

/** One page of a list. @param {string} path @param {AbortSignal} signal */
export async function getPage(path, signal) {
  const response = await request(path, { signal });
  const next = /<[^>]*?\/api\/v1([^>]*)>;\s*rel="next"/.exec(response.headers.get("Link") ?? "")?.[1];
  return { body: await response.json(), next, total: Number(response.headers.get("X-Total-Count")) };
}

/** @param {string} path @param {object} [body] @param {Record<string, string>} [headers] */
export async function post(path, body, headers) {
  const init = body ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } } : { headers };
  return (await request(path, { method: "POST", ...init })).json();
}
