const TIMEOUT_MILLIS = 15000;

// OutOfTouch has words that can be shown.
export class OutOfTouch extends Error {}

// get returns a reply, or a refusal as { error }. It leaves out undefined parameters.
export async function get(path, parameters = {}, signal) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== undefined));
  // The page's own URL may hold a key and its secret, and fetch refuses such a URL.
  const url = new URL(`api/v1/${path}?${query}`, location.origin + location.pathname);
  try {
    const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MILLIS)]) });
    return await response.json();
  } catch (failure) {
    throw new OutOfTouch(
      failure.name === "TimeoutError" ? "The server is not answering." : "The server cannot be reached.");
  }
}
