/** @type {(redis: import("ioredis").Redis) => import("./fetch.mjs").Send} */
export const sendWith = (redis) => (command, ...args) => redis.callBuffer(command, args);
