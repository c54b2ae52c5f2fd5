// Requests to the HTTP API, and who makes them.

import { pause } from "./pace";

export const server = {
  /** An offline page answers from what it carries instead. */
  send: (path: string, init: RequestInit) => fetch(`/api/v1${path}`, init),
  saved: undefined as Saved | undefined,
  /** The token is that of the user whom this page shows, whatever another tab has stored since. */
  token: "",
  user: { name: "", role: "viewer", release: "", format: 0, model: "", workspace: "" } as User,
  refused: () => {},
};

export const mayOperate = () => server.user.role !== "viewer";
export const mayAdminister = () => server.user.role === "admin";

export class ApiError extends Error {
  constructor(public failure: Failure, public status = 0) {
    super(failure.message);
  }
}

export const failureOf = (error: unknown): Failure =>
  error instanceof ApiError ? error.failure : { code: "page_error", message: error instanceof Error ? error.message : String(error) };

/** A template tag that escapes each value as one part of a path. */
export const url = (parts: TemplateStringsArray, ...values: (string | number)[]) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export const filePath = (path: string) => path.split("/").map(encodeURIComponent).join("/");

/** A query string without its empty values. */
export function params(values: Record<string, string | number | boolean | undefined>) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) if (value || value === 0) query.set(name, String(value));
  return query.size ? `?${query}` : "";
}

export async function request(path: string, init: RequestInit = {}, retries = 3): Promise<Response> {
  const headers = new Headers(init.headers);
  const { token } = server;
  headers.set("Authorization", `Bearer ${token}`);
  const response = await server.send(path, { ...init, headers, cache: "no-store" }).catch((error) => {
    if (init.signal?.aborted) throw error;
    throw new ApiError({ code: "server_unreachable", message: "Remit does not answer.", hint: "Check that remit serve is still running." });
  });
  if (response.ok) return response;
  if (response.status === 429 && retries > 0) {
    await pause(1000 * Math.min(5, Number(response.headers.get("Retry-After")) || 1), init.signal ?? undefined);
    return request(path, init, retries - 1);
  }
  if (response.status === 401 && token === server.token) server.refused();
  const body = await response.json().catch(() => undefined);
  throw new ApiError(body?.error ?? { code: "server_unexpected", message: `The server answered ${response.status}.` }, response.status);
}

export const get = async <T>(path: string, signal?: AbortSignal): Promise<T> => (await request(path, { signal })).json();

export const remove = async <T>(path: string): Promise<T> => (await request(path, { method: "DELETE" })).json();

export const upload = async <T>(path: string, body?: Blob): Promise<T> =>
  (await request(path, { method: "POST", body, headers: { "Content-Type": "application/octet-stream" } })).json();

/** The first pages of a list. */
export async function getPages<T>(path: string, pages: number, signal: AbortSignal) {
  const all = { bodies: [] as T[], next: path as string | undefined, total: 0 };
  while (all.next && all.bodies.length < pages) {
    const response = await request(all.next, { signal });
    all.next = /<[^>]*?\/api\/v1([^>]*)>;\s*rel="next"/.exec(response.headers.get("Link") ?? "")?.[1];
    all.total = Number(response.headers.get("X-Total-Count"));
    all.bodies.push(await response.json());
  }
  return all;
}

/** The keys of the requests that have had no answer. */
const unanswered = new Map<string, string>();

/** Sending the same again after its answer was lost uses the same key, so the server obeys it once. */
export async function post<T>(path: string, body: object = {}, secrets?: Record<string, string>): Promise<T> {
  const same = JSON.stringify([path, body]);
  // crypto.randomUUID is missing from a page that is served over plain HTTP to another machine.
  const key = unanswered.get(same) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.set(same, key);
  const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
  const answer = await (await request(path, { method: "POST", body: JSON.stringify({ ...body, secrets }), headers })).json();
  unanswered.delete(same);
  return answer;
}
