// Keeps repeated work from piling up.

/** Resolves after a time, or as soon as the signal ends. */
export function pause(ms: number, signal?: AbortSignal) {
  return new Promise<void>((resolve) => {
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
 */
export function coalesce(work: () => Promise<void>, signal: AbortSignal, failed: (error: unknown) => void, rest = 40) {
  let rested = Promise.resolve();
  let next: Promise<void> | undefined;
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
