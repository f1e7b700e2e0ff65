import OwnKeyvRedis from "@keyv/redis";
import { createCache as createOwnCache } from "cache-manager";
import { createCache, KeyvRedis } from "corral-cache/cache-manager";
import { Keyv } from "keyv";
import { nodeRedisOptions, sentinelOptions, settings } from "./config.mjs";

/** @type {(config: import("./app.mjs").Config) => import("./app.mjs").Cache} */
export function open(config) {
  const connect = sentinelOptions(config) ?? nodeRedisOptions(config);
  const store = config.native ? new OwnKeyvRedis(connect) : new KeyvRedis(connect, settings(config));
  const stores = [new Keyv({ store, namespace: config.prefix?.replace(/:$/, "") ?? "keyv" })];
  const corral = config.native ? undefined : createCache({ stores });
  const cache = corral ?? createOwnCache({ stores });
  const signal = new AbortController().signal;
  return {
    // cache-manager keeps a null, and not an undefined.
    fetch: (key, load, options) => cache.wrap(key, async () => (await load(signal)) ?? /** @type {never} */ (null), options),
    delete: async (key) => void (await cache.del(key)),
    deleteTags: async (...tags) => corral?.deleteTags(...tags),
  };
}
