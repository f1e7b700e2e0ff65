import { type Cache as OwnCache, createCache as createOwnCache, type CreateCacheOptions as OwnOptions } from "cache-manager";
import { Tier } from "./tier.js";
import { type Aging, type Duration, type WrapOptions, Wrapper } from "./wrap.js";
import { Writes } from "./writes.js";

export { createKeyv, KeyvRedis, type StoreOptions } from "./store.js";
export type { WrapOptions };

export type CreateCacheOptions = OwnOptions & Aging;

export type Cache = OwnCache & {
  wrap<T>(key: string, load: () => T | Promise<T>, options: WrapOptions<T> & { raw?: false }): Promise<T>;
  /** `del` for all that carries one of the tags, and for running loads that turn out to. It clears the nearer stores. */
  deleteTags(...tags: string[]): Promise<void>;
  /** As `deleteTags`, but readers get the old values until one of them has reloaded them. */
  invalidateTags(...tags: string[]): Promise<void>;
};

/** cache-manager's `createCache`, with a `wrap` that costs one query for a whole herd, over all processes. */
export function createCache(options: CreateCacheOptions): Cache {
  const own = createOwnCache(options);
  const nearer = own.stores.slice(0, -1);
  const tier = new Tier(own.stores.at(-1));
  const { server } = tier.core;
  const events = own.off("clear", () => undefined); // It returns the cache's emitter.
  const writes = new Writes();
  const wrapper = new Wrapper(nearer, tier, options, events, writes);

  // Keyv hides the error of a deletion, and the caller would then leave an old value behind without knowing.
  async function deleteKeys(keys: string[], event: string, subject: object): Promise<boolean> {
    try {
      await Promise.all(keys.map((key) => server.send("DEL", tier.storedKey(key))));
    } catch (error) {
      events.emit(event, { ...subject, error });
      throw error;
    } finally {
      await Promise.all(nearer.flatMap((keyv) => keys.map((key) => keyv.delete(key))));
    }
    events.emit(event, subject);
    return true;
  }

  async function changeTags(command: string, tags: string[]): Promise<void> {
    await server.sendForTags(command, tier.tagPrefix(), tags);
    await Promise.all(nearer.map((keyv) => keyv.clear()));
  }

  function wrap<T>(key: string, load: () => T | Promise<T>, ttl?: Duration<T> | WrapOptions<T>, refreshThreshold?: Duration<T>) {
    return wrapper.wrap(key, load, typeof ttl === "object" && ttl !== null ? ttl : { ttl, refreshThreshold });
  }

  return {
    ...own,
    wrap: wrap as Cache["wrap"],
    ttl: async (key) => (await own.ttl(key)) ?? tier.expires(key),
    set: writes.recorded(own.set),
    mset: writes.recorded(own.mset),
    clear: writes.recorded(own.clear),
    del: writes.recorded((key: string) => deleteKeys([key], "del", { key })),
    mdel: writes.recorded((keys: string[]) => deleteKeys(keys, "mdel", { keys })),
    deleteTags: writes.recorded((...tags: string[]) => changeTags("TAG.DEL", tags)),
    invalidateTags: writes.recorded((...tags: string[]) => changeTags("TAG.INVALIDATE", tags)),
  };
}
