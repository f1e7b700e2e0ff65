import { Corral } from "corral-cache";
import { createClient } from "redis";
import { nodeRedisOptions, sentinelOptions, settings } from "./config.mjs";

/** @param {import("./app.mjs").Config} config */
export function open(config) {
  const keyPrefix = config.prefix;
  const sentinel = sentinelOptions(config);
  const source = sentinel ? { ...sentinel, keyPrefix } : createClient({ ...nodeRedisOptions(config), keyPrefix });
  return new Corral(source, settings(config));
}
