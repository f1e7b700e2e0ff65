/** @type {(redis: import("ioredis").Redis) => import("./fetch.mjs").Send} */
export const sendWith = (redis) => (command, key, ...args) => {
  // ioredis adds keyPrefix only to the commands that it knows.
  const prefixed = Buffer.concat([Buffer.from(redis.options.keyPrefix ?? ""), Buffer.from(key)]);
  return redis.callBuffer(command, [prefixed, ...args]);
};
