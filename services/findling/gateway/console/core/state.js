// Values that change, and work that follows them.

export class Value extends EventTarget {
  #value;

  constructor(value) {
    super();
    this.#value = value;
  }

  get value() {
    return this.#value;
  }

  set value(value) {
    this.#value = value;
    this.dispatchEvent(new Event("change"));
  }
}

/** Do `work` now and after each change, until `signal`. Each run's own signal aborts when the next starts. */
export function follow(values, signal, work) {
  let run = new AbortController();
  function again() {
    run.abort();
    const own = (run = new AbortController());
    // Later, so that several changes at once make one run.
    queueMicrotask(() => own.signal.aborted || work(own.signal));
  }
  for (const value of values) value.addEventListener("change", again, { signal });
  signal.addEventListener("abort", () => run.abort());
  again();
}

export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal?.throwIfAborted();
}
