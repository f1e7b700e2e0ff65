import type { Scope } from "./scope.js";
import type { Codec, Lifetime } from "./settings.js";

/** What a caller wants. */
export interface Request<T> {
  /** Returns the values that exist. */
  load(keys: string[], signal: AbortSignal): Promise<ReadonlyMap<string, T | undefined>>;
  /** Without a value, its ttl is how long the row is remembered as missing. */
  lifetime(value: T | undefined): Lifetime;
  codec: Codec<T>;
  /** Goes before each tag, since a user may be allowed only the names under its prefix. */
  tagPrefix: string;
  tags: readonly string[];
  fresh: boolean;
  /** The loader that the caller is, if any. */
  outer: Scope | undefined;
  /** Is told how a refresh in the background ended. */
  refreshed?(outcome: Outcome<T>): void;
}

/** How the fetch of one key ended. */
export interface Outcome<T> {
  /** Undefined for a missing row. */
  value?: T;
  /** What other callers decode their own copy from. */
  stored?: Buffer;
  /** What this caller throws, and what others do. */
  failure?: { own: unknown; others?: Error };
  tags?: Iterable<string>;
  /** Whether this caller's loader ran. */
  loaded?: boolean;
  stale?: boolean;
  /** Whether the server gave or accepted it. */
  proven: boolean;
  /** It reflects every write that ended before this {@link moment}, and so serves the callers who came before that. */
  asOf: number;
}

/** The `asOf` of an outcome that no other caller may have. */
export const unshared = 0;

let moments = 0;

/** A number that is greater than all before it. */
export function moment(): number {
  return ++moments;
}
