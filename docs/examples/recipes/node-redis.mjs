import { RESP_TYPES } from "redis";

/** @typedef {{ options: Pick<import("redis").RedisClientOptions, "keyPrefix"> }} Options */

/** @type {(redis: Pick<import("redis").RedisClientType, "sendCommand"> & Options) => import("./fetch.mjs").Send} */
export const sendWith = (redis) => (command, key, ...args) => {
  // sendCommand does not add keyPrefix.
  const prefixed = Buffer.concat([Buffer.from(redis.options.keyPrefix ?? ""), Buffer.from(key)]);
  return redis.sendCommand([command, prefixed, ...args], { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer } });
};
