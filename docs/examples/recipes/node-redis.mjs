import { RESP_TYPES } from "redis";

/** @type {(redis: Pick<import("redis").RedisClientType, "sendCommand">) => import("./fetch.mjs").Send} */
export const sendWith = (redis) => (...args) =>
  redis.sendCommand(args, { typeMapping: { [RESP_TYPES.BLOB_STRING]: Buffer } });
