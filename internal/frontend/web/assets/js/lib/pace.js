// Keeps repeated work from piling up.

/** Resolves after a time, or as soon as the signal ends. @param {number} ms @param {AbortSignal} [signal] @returns {Promise<void>} */
export function pause(ms, signal) {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", done);
      resolve();
    };
    const timer = setTimeout(done, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", done);
  });
}

/**
 * Returns a function that asks for work, and resolves once it is done. The first request starts it at
 * once. All that come while it runs or rests are answered by one more run, so answers keep their order.
 * @param {() => Promise<void>} work
 * @param {{signal: AbortSignal, failed: (error: unknown) => void, rest?: number}} options
 */
export function coalesce(work, { signal, failed, rest = 40 }) {
  let rested = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  let next;
  const run = async () => {
    next = undefined;
    try {
      if (!signal.aborted) await work();
    } catch (error) {
      if (!signal.aborted) failed(error);
    }
  };
  return () => {
    if (!next) {
      next = rested.then(run);
      rested = next.then(() => pause(rest, signal));
    }
    return next;
  };
}

/** @param {number} ms @param {AbortSignal} signal @param {() => void} work */
export function every(ms, signal, work) {
  if (signal.aborted) return;
  const timer = setInterval(() => document.hidden || work(), ms);
  signal.addEventListener("abort", () => clearInterval(timer));
}
