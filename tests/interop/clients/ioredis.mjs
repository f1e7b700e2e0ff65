// ioredis, and the rate limiter that runs on it.
import assert from "node:assert/strict";
import { once } from "node:events";
import process from "node:process";
import { Redis } from "ioredis";
import { RateLimiterRedis } from "rate-limiter-flexible";

const client = new Redis(Number(process.argv[2]), "127.0.0.1");
assert.deepEqual(await client.multi().set("k", "v", "EX", 600).hset("h", { a: 1 }).exec(), [[null, "OK"], [null, 1]]);
assert.deepEqual(await client.hgetall("h"), { a: "1" });
assert.deepEqual((await client.scanStream({ count: 1 }).toArray()).flat().sort(), ["h", "k"]);

const other = client.duplicate();
const popped = other.blpop("jobs", 0);
await client.rpush("jobs", "job");
assert.deepEqual(await popped, ["jobs", "job"]);

await other.subscribe("news");
const message = once(other, "message");
await client.publish("news", "hello");
assert.deepEqual(await message, ["news", "hello"]);

const limiter = new RateLimiterRedis({ storeClient: client, points: 5, duration: 600 });
const tries = await Promise.allSettled(Array.from({ length: 20 }, () => limiter.consume("user")));
assert.equal(tries.filter((t) => t.status === "fulfilled").length, 5);
assert.equal((await limiter.get("user"))?.consumedPoints, 20);

await Promise.all([client.quit(), other.quit()]);
process.stdout.write("passed\n");
