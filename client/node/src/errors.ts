/** Corral refused a command: a wrong password, say, or a key of another type. The other errors extend this one. */
export class CorralError extends Error {
  override name = "CorralError";
}

/** Another caller's load failed a moment ago, so the origin was not asked. */
export class OriginDownError extends CorralError {
  override name = "OriginDownError";
}

/** A load, or the wait for one, took longer than `loadTimeout`. */
export class TimeoutError extends CorralError {
  override name = "TimeoutError";
}

/** A loader fetched the key that it is loading. */
export class CycleError extends CorralError {
  override name = "CycleError";
}

/** Corral did not answer. A fetch goes to the origin instead, so only a write fails with this. */
export class UnreachableError extends CorralError {
  override name = "UnreachableError";
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** What other callers are told of a loader's exception. Its text may be private. */
export function typeName(thrown: unknown): string {
  return thrown instanceof Error ? thrown.constructor.name : typeof thrown;
}
