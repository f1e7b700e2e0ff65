// node-redis, with its client-side cache.
import assert from "node:assert/strict";
import process from "node:process";
import { setTimeout } from "node:timers/promises";
import { createClient } from "redis";

const url = `redis://127.0.0.1:${process.argv[2]}`;
const client = await createClient({ url }).connect();
assert.deepEqual(await client.multi().set("k", "v").hSet("h", { a: 1 }).zAdd("z", { score: 1.5, value: "m" }).exec(), ["OK", 1, 1]);
assert.deepEqual({ ...(await client.hGetAll("h")) }, { a: "1" });
assert.deepEqual(await client.zRangeWithScores("z", 0, -1), [{ score: 1.5, value: "m" }]);
assert.equal(await client.eval("return redis.call('GET', KEYS[1])", { keys: ["k"] }), "v");
assert.equal(await client.bf.add("filter", "a"), true);

const keys = [];
for await (const page of client.scanIterator({ COUNT: 1 })) keys.push(...page);
assert.deepEqual(keys.sort(), ["filter", "h", "k", "z"]);

const cached = await createClient({ url, RESP: 3, clientSideCache: { ttl: 0, maxEntries: 0 } }).connect();
assert.deepEqual([await cached.get("k"), await cached.get("k")], ["v", "v"]);
assert.equal(cached.clientSideCache?.stats().hitCount, 1);
await client.set("k", "new");
while ((await cached.get("k")) !== "new") await setTimeout(5);

const heard = new Promise((resolve) => {
  void cached.subscribe("news", resolve).then(() => client.publish("news", "hello"));
});
assert.equal(await heard, "hello");

await Promise.all([client.close(), cached.close()]);
process.stdout.write("passed\n");
