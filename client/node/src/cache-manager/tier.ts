import type { Keyv } from "keyv";
import type { Core } from "../core.js";
import type { Codec } from "../settings.js";
import { KeyvRedis } from "./store.js";

/** The Keyv that is on Corral: how it names its keys and writes its values. */
export class Tier {
  readonly keyv: Keyv;
  readonly core: Core;
  readonly codec: Codec<unknown>;
  private readonly store: KeyvRedis;

  constructor(keyv: Keyv | undefined) {
    const store: unknown = keyv?.store;
    if (!keyv || !(store instanceof KeyvRedis)) {
      throw new TypeError('corral: the last of the stores must be made with KeyvRedis or createKeyv from "corral-cache/cache-manager"');
    }
    this.keyv = keyv;
    this.store = store;
    this.core = store.core;
    this.codec = codecOf(keyv);
  }

  /** Keyv and its store each put the namespace before a key. */
  storedKey(key: string): string {
    return this.store.createKeyPrefix(this.keyv._getKeyPrefix(key), this.store.namespace);
  }

  /** Tags are in the namespace too. */
  tagPrefix(): string {
    return this.core.server.keyPrefix + this.storedKey("");
  }

  /** When the server will drop the key, by `Date.now()`. */
  async expires(key: string): Promise<number | undefined> {
    const left = Number(await this.core.server.send("PTTL", this.storedKey(key)).catch(() => -1));
    return left < 0 ? undefined : Date.now() + left;
  }
}

function codecOf(keyv: Keyv): Codec<unknown> {
  return {
    // No expiry goes inside the value. Keyv deletes a value that is past it, which would void a refresh,
    // and only the server knows what its guards add to a ttl.
    encode: (value) => keyv.serializeData({ value }) as Promise<string>,
    async decode(stored) {
      const { value, expires } = (await keyv.deserializeData(stored.toString())) ?? {};
      if (value === undefined || (typeof expires === "number" && expires < Date.now())) {
        throw new Error("Keyv would take this for a miss");
      }
      return value;
    },
  };
}
