/** Stops waiting for the work after a time, and fails with the error that `expired` makes. */
export function within<R>(timeout: number, work: Promise<R>, expired: () => Error): Promise<R> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(expired()), Math.max(timeout, 1));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
