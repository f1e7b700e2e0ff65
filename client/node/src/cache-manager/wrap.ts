import type { EventEmitter } from "node:events";
import type { CreateCacheOptions } from "cache-manager";
import type { Keyv } from "keyv";
import type { Outcome } from "../request.js";
import { currentScope } from "../scope.js";
import type { Codec, Lifetime } from "../settings.js";
import type { Tier } from "./tier.js";
import type { Writes } from "./writes.js";

export type Duration<T> = number | ((value: T) => number);

/** What Corral adds to the options of `createCache` and `wrap`, in milliseconds. */
export type Aging = Pick<Lifetime, "staleFor" | "jitter">;

export interface WrapOptions<T> extends Aging {
  ttl?: Duration<T>;
  refreshThreshold?: Duration<T>;
  /** What this call loads carries these tags. */
  tags?: readonly string[];
  raw?: boolean;
}

/** cache-manager does not keep `undefined`. A marker this short answers only those who are waiting for the load. */
const notKept: Lifetime = { ttl: 1 };

/** cache-manager's `wrap`, over the stores that are nearer than Corral and then over Corral. */
export class Wrapper {
  constructor(
    private readonly nearer: Keyv[],
    private readonly tier: Tier,
    private readonly defaults: CreateCacheOptions & Aging,
    private readonly events: EventEmitter,
    private readonly writes: Writes,
  ) {}

  async wrap<T>(key: string, load: () => T | Promise<T>, options: WrapOptions<T>): Promise<unknown> {
    const outer = currentScope();
    // A part of another value must be current, and bring its tags.
    const near = outer || this.nearer.length === 0 ? undefined : await this.readNearer(key);
    if (near) {
      return options.raw ? near : near.value;
    }
    const outcome = await this.tier.core.fetch<T>(this.tier.storedKey(key), {
      load: async (keys) => new Map([[keys[0] as string, await load()]]),
      lifetime: (value) => (value === undefined ? notKept : this.lifetime(this.tier.keyv, value, options)),
      codec: this.tier.codec as Codec<T>,
      tagPrefix: this.tier.tagPrefix(),
      tags: options.tags ?? [],
      fresh: false,
      outer,
      refreshed: ({ value, failure }) => this.events.emit("refresh", failure ? { key, error: failure.own } : { key, value }),
    });
    const { value, loaded } = outcome;
    if (this.nearer.length > 0) {
      await this.writeNearer(key, outcome, options);
    }
    if (loaded) {
      this.events.emit("set", { key, value });
    }
    return options.raw ? { value, expires: await this.tier.expires(key) } : value;
  }

  private async readNearer(key: string): Promise<{ value?: unknown } | undefined> {
    for (const keyv of this.nearer) {
      const data = await keyv.get(key, { raw: true }).catch(() => undefined);
      if (data?.value !== undefined) {
        return data;
      }
    }
    return undefined;
  }

  /** A nearer store would keep an old value for a whole ttl, so it gets only what is current, and for its fresh time. */
  private async writeNearer<T>(key: string, { value, proven, stale, asOf }: Outcome<T>, options: WrapOptions<T>): Promise<void> {
    if (value !== undefined && proven && !stale && !this.writes.anySince(asOf)) {
      await Promise.allSettled(
        this.nearer.map((keyv) => {
          const { ttl } = this.lifetime(keyv, value, options);
          return keyv.set(key, value, ttl === Infinity ? 0 : ttl);
        }),
      );
    }
  }

  /** cache-manager refreshes in the last `refreshThreshold` of a ttl. To Corral, that part is the stale window. */
  private lifetime<T>(keyv: Keyv, value: T, options: WrapOptions<T>): Lifetime {
    const resolve = (duration?: Duration<T>): number | undefined => (typeof duration === "function" ? duration(value) : duration);
    const { defaults } = this;
    const ttl = (resolve(options.ttl) ?? defaults.ttl ?? keyv.ttl) || Infinity;
    const threshold = resolve(options.refreshThreshold) ?? defaults.refreshThreshold;
    const staleFor = options.staleFor ?? defaults.staleFor;
    const jitter = options.jitter ?? defaults.jitter;
    if (!threshold || ttl === Infinity) {
      return { ttl, staleFor, jitter };
    }
    const window = Math.min(threshold, ttl - 1);
    return { ttl: ttl - window, staleFor: window + (staleFor ?? 0), jitter };
  }
}
