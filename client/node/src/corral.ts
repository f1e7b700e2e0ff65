import type { Source } from "./connection/driver.js";
import { Core } from "./core.js";
import type { Request } from "./request.js";
import { currentScope } from "./scope.js";
import { checkLifetime, type Codec, type FetchOptions, type Options } from "./settings.js";

/** How long "no such row" is remembered at most. */
const longestAbsence = 60_000;

const json: Codec<unknown> = {
  encode: (value) => JSON.stringify(value),
  decode: (stored): unknown => JSON.parse(stored.toString()),
};

/** Cached reads that cost one query for a whole herd, over all processes. */
export class Corral {
  readonly #core: Core;

  /** Connections are opened when they are needed, with the settings of `source`, which is otherwise left alone. */
  constructor(source: Source, options: Options = {}) {
    this.#core = new Core(source, options);
  }

  /**
   * Returns the key's value. If that must be loaded, one caller among all processes runs its `load`,
   * which returns `undefined` for a missing row. `load` may also run in the background after this
   * has returned, so it must not use the request's transaction. Its signal aborts at `loadTimeout`.
   */
  async fetch<T>(key: string, load: (signal: AbortSignal) => T | Promise<T>, options: FetchOptions<T>): Promise<T> {
    const request = newRequest(this.#core, async (_, signal) => new Map([[key, await load(signal)]]), options);
    return (await this.#core.fetch(key, request)).value as T;
  }

  /** `fetch` for several keys. `load` gets those that this caller must load. It and the result leave out missing rows. */
  async fetchMany<T>(
    keys: Iterable<string>,
    load: (keys: string[], signal: AbortSignal) => ReadonlyMap<string, T> | Promise<ReadonlyMap<string, T>>,
    options: FetchOptions<T>,
  ): Promise<Map<string, T>> {
    const request = newRequest(this.#core, async (wanted, signal) => {
      const found = await load(wanted, signal);
      if (!(found instanceof Map)) {
        throw new TypeError("corral: the loader of fetchMany must return a Map");
      }
      return found;
    }, options);
    const distinct = [...new Set(keys)];
    const outcomes = await this.#core.fetchMany(distinct, request);
    const values = new Map<string, T>();
    for (const key of distinct) {
      const value = outcomes.get(key)?.value;
      if (value !== undefined) {
        values.set(key, value);
      }
    }
    return values;
  }

  /** Drops the values. A load that began earlier cannot bring them back. Call it after the commit, as all that follow. */
  async delete(...keys: string[]): Promise<void> {
    await Promise.all(keys.map((key) => this.#core.server.send("DEL", key)));
  }

  /** Readers go on getting the old values, until one of them has reloaded them. */
  async invalidate(...keys: string[]): Promise<void> {
    await Promise.all(keys.map((key) => this.#core.server.send("INVALIDATE", key)));
  }

  /** `delete` for all that carries one of the tags, and for running loads that turn out to. */
  async deleteTags(...tags: string[]): Promise<void> {
    await this.#core.server.sendForTags("TAG.DEL", this.#core.server.keyPrefix, tags);
  }

  /** `invalidate` for all that carries one of the tags, and for running loads that turn out to. */
  async invalidateTags(...tags: string[]): Promise<void> {
    await this.#core.server.sendForTags("TAG.INVALIDATE", this.#core.server.keyPrefix, tags);
  }

  /** `delete` for every key that begins with the prefix. Returns how many held a value. */
  deletePrefix(prefix: string): Promise<number> {
    return this.#core.server.sendForPrefix("PREFIX.DEL", prefix);
  }

  /** `invalidate` for every key that begins with the prefix. Returns how many held a value. */
  invalidatePrefix(prefix: string): Promise<number> {
    return this.#core.server.sendForPrefix("PREFIX.INVALIDATE", prefix);
  }

  /** Waits for the refreshes that are running, and closes the connections. */
  close(): Promise<void> {
    return this.#core.close();
  }
}

function newRequest<T>(core: Core, load: Request<T>["load"], options: FetchOptions<T>): Request<T> {
  checkLifetime(options);
  return {
    load,
    lifetime: (value) => (value === undefined ? { ttl: Math.min(options.ttl, longestAbsence) } : options),
    codec: options.codec ?? (json as Codec<T>),
    tagPrefix: core.server.keyPrefix,
    tags: options.tags ?? [],
    fresh: options.fresh ?? false,
    outer: currentScope(),
  };
}
