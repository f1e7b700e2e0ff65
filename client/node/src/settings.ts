export interface Logger {
  warn(message: string): void;
}

/** The settings of a client. Durations are in milliseconds. */
export interface Options {
  /** A longer load fails with a `TimeoutError`. Default: 30,000. */
  loadTimeout?: number;
  /** How long a key waits for a loader that died. Default: 5,000. */
  lockTime?: number;
  /** How long Corral may be silent before it counts as unreachable. Default: 3,000. */
  replyTimeout?: number;
  /** Loads in the background. Default: 16. */
  maxRefreshes?: number;
  /** Loads while Corral is unreachable. Default: 8. */
  maxFallbacks?: number;
  /** Tells the exceptions that say nothing of the origin's health. Default: {@link isOrdinary}. */
  isOrdinary?: (error: unknown) => boolean;
  /** Gets failed refreshes, values that could not be stored, and outages. Default: `console`. */
  logger?: Logger;
}

export type Settings = Required<Options>;

/** How long a value is kept, in milliseconds. */
export interface Lifetime {
  /** How long the value is fresh. May be `Infinity`. */
  ttl: number;
  /** How long it is served after that, while it is reloaded in the background. May be `Infinity`. */
  staleFor?: number;
  /** A random share of this is added to the ttl. */
  jitter?: number;
}

export interface Codec<T> {
  encode(value: T): string | Buffer | Promise<string | Buffer>;
  /** Throwing makes the stored value a miss. */
  decode(stored: Buffer): T | Promise<T>;
}

export interface FetchOptions<T> extends Lifetime {
  /** What this call loads carries these tags. */
  tags?: readonly string[];
  /** Wait for a load rather than take a stale value. */
  fresh?: boolean;
  /** Default: JSON. */
  codec?: Codec<T>;
}

/** True of an HTTP 4xx other than 408 and 429, and of errors that are named for "not found" or validation. */
export function isOrdinary(error: unknown): boolean {
  if (!(error instanceof Error)) {
    return false;
  }
  const { status, statusCode } = error as { status?: unknown; statusCode?: unknown };
  const code = statusCode ?? status;
  if (typeof code === "number") {
    return code >= 400 && code < 500 && code !== 408 && code !== 429;
  }
  return /(?<!Host)NotFound|Validation|ZodError/.test(`${error.name} ${error.constructor.name}`);
}

const day = 24 * 60 * 60 * 1000;
/** Node's timers overflow after 24 days. */
const longestTimer = 24 * day;
export const longestLifetime = 3650 * day;

export function withDefaults(options: Options): Settings {
  return {
    loadTimeout: inRange("loadTimeout", options.loadTimeout ?? 30_000, 1, longestTimer),
    lockTime: inRange("lockTime", options.lockTime ?? 5_000, 1, longestTimer),
    replyTimeout: inRange("replyTimeout", options.replyTimeout ?? 3_000, 1, longestTimer),
    maxRefreshes: inRange("maxRefreshes", options.maxRefreshes ?? 16, 1, Infinity),
    maxFallbacks: inRange("maxFallbacks", options.maxFallbacks ?? 8, 1, Infinity),
    isOrdinary: options.isOrdinary ?? isOrdinary,
    logger: options.logger ?? console,
  };
}

/** Refuses beforehand what the server would refuse only at the fill, when the origin has done its work. */
export function checkLifetime({ ttl, staleFor = 0, jitter = 0 }: Lifetime): void {
  if (ttl !== Infinity) {
    inRange("ttl", ttl, 1, longestLifetime);
  }
  if (staleFor !== Infinity) {
    inRange("staleFor", staleFor, 0, longestLifetime);
  }
  inRange("jitter", jitter, 0, longestLifetime);
}

function inRange(name: string, value: unknown, least: number, most: number): number {
  if (typeof value === "number" && value >= least && value <= most) {
    return value;
  }
  throw new RangeError(`corral: ${name} must be a number from ${least} to ${most}, not ${String(value)}`);
}
