// What the conformance suite cannot see. CORRAL_URL names an empty server, and REDIS_URL a Redis.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import OwnKeyvRedis, { createKeyv as createOwnKeyv } from "@keyv/redis";
import { createCache as createOwnCache } from "cache-manager";
import { addTags, Corral, CycleError, forKey, TimeoutError, UnreachableError } from "corral-cache";
import { createCache, createKeyv, KeyvRedis } from "corral-cache/cache-manager";
import { Cluster, Redis } from "ioredis";
import { Keyv } from "keyv";

const url = process.env.CORRAL_URL ?? "";
const redis = new Redis(url);
const corral = new Corral(redis);
const hour = 3_600_000;
after(() => redis.disconnect());

/** @returns {never} */
const noLoad = () => assert.fail("it should have been a hit");

/** @param {() => Promise<boolean>} condition */
async function until(condition) {
  while (!(await condition())) {
    await sleep(5);
  }
}

/** A promise that a test resolves when it chooses. */
function gate() {
  /** @type {(value?: unknown) => void} */
  let open = noLoad;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

/** @param {string} key */
const statusOf = async (key) => /** @type {string[]} */ (await redis.call("PEEK", key))[0];

const marked = { serialize: (/** @type {unknown} */ data) => `v1${JSON.stringify(data)}`, deserialize: (/** @type {string} */ text) => JSON.parse(text.slice(2)) };
/** @type {Record<string, (Store: typeof OwnKeyvRedis, create: typeof createOwnKeyv) => Keyv>} */
const layouts = {
  "a default Keyv": (Store) => new Keyv({ store: new Store(url) }),
  "a namespace and a serializer": (Store) => new Keyv({ store: new Store(url, { keyPrefixSeparator: "/" }), namespace: "n", ...marked }),
  createKeyv: (_, create) => create(url),
  "createKeyv with a namespace": (_, create) => create(url, { namespace: "c" }),
};
for (const [name, make] of Object.entries(layouts)) {
  test(`a team can switch to Corral and back, with ${name}`, async () => {
    const own = createOwnCache({ stores: [make(OwnKeyvRedis, createOwnKeyv)] });
    const ours = createCache({ stores: [make(KeyvRedis, createKeyv)] });
    const value = { name, text: ":héllo" };
    await own.wrap("old", () => value, hour);
    assert.deepEqual(await ours.wrap("old", noLoad, hour), value);
    await ours.wrap("new", () => value, hour);
    assert.deepEqual(await own.wrap("new", noLoad, hour), value);
    assert.deepEqual(await ours.mget(["old", "new"]), [value, value]);
    await ours.mdel(["old", "new"]);
    assert.deepEqual(await own.mget(["old", "new"]), [undefined, undefined]);
    await Promise.all([own.disconnect(), ours.disconnect()]);
  });
}

test("a plain get of a stale value does not void its refresh", async () => {
  await redis.call("GUARD.SET", "guarded", "STALE", "1h");
  const cache = createCache({ stores: [createKeyv(url)] });
  await cache.wrap("guarded", () => "old", 20);
  await until(async () => (await statusOf("guarded")) === "STALE");
  const query = gate();
  const refreshed = new Promise((resolve) => cache.on("refresh", resolve));
  assert.equal(await cache.wrap("guarded", () => query.opened, hour), "old");
  assert.equal(await cache.get("guarded"), "old");
  query.open("new");
  assert.deepEqual(await refreshed, { key: "guarded", value: "new" });
  assert.equal(await cache.get("guarded"), "new");
});

test("wrap takes cache-manager's ttl, refreshThreshold and raw", async () => {
  const cache = createCache({ stores: [createKeyv(url)], ttl: hour });
  await cache.wrap("threshold", () => 2, (hours) => hours * hour, 2 * hour - 1);
  await until(async () => (await statusOf("threshold")) === "STALE");
  assert.ok(((await cache.ttl("threshold")) ?? 0) > Date.now() + 1.9 * hour);

  const raw = await cache.wrap("raw", () => Buffer.from([255]), { raw: true });
  assert.ok(Math.abs(Number(raw?.expires) - Date.now() - hour) < 60_000);
  assert.deepEqual(await cache.wrap("raw", noLoad), Buffer.from([255]));
  await cache.wrap("forever", () => 1, 0);
  assert.equal(await redis.ttl("forever"), -1);
});

test("a value that is past the expiry inside it is a miss", async () => {
  await redis.set("expired", JSON.stringify({ value: "old", expires: 1 }));
  assert.equal(await createCache({ stores: [createKeyv(url)] }).wrap("expired", () => "new"), "new");
});

test("wrap does not keep undefined, and fetch does", async () => {
  const cache = createCache({ stores: [createKeyv(url)] });
  assert.equal(await cache.wrap("nothing", () => undefined), undefined);
  assert.equal(await cache.wrap("nothing", () => "inserted"), "inserted");
  assert.equal(await corral.fetch("no-row", () => undefined, { ttl: hour }), undefined);
  assert.equal(await corral.fetch("no-row", noLoad, { ttl: hour }), undefined);
});

test("a nearer store gets what is current, and not what a write has raced", async () => {
  const memory = new Keyv();
  const cache = createCache({ stores: [memory, createKeyv(url)] });
  await cache.wrap("tiered", () => "kept", { ttl: hour, tags: ["tier"] });
  await redis.del("tiered");
  assert.equal(await cache.wrap("tiered", noLoad), "kept");
  await cache.deleteTags("tier");
  assert.equal(await cache.wrap("tiered", () => redis.del("tiered").then(() => "raced")), "raced");
  assert.equal(await memory.get("tiered"), undefined);
});

test("a nearer store does not get an answer that a write has overtaken", async () => {
  /** @type {((cache: import("corral-cache/cache-manager").Cache) => Promise<unknown>)[]} */
  const writes = [(cache) => cache.del("key"), (cache) => cache.set("key", "new"), (cache) => cache.deleteTags("tag"), (cache) => cache.clear()];
  for (const [index, write] of writes.entries()) {
    const answered = gate();
    const written = gate();
    const deserialize = async (/** @type {string} */ text) => {
      answered.open();
      await written.opened;
      return JSON.parse(text);
    };
    const memory = new Keyv();
    const far = new Keyv({ store: new KeyvRedis(url), namespace: `overtaken${index}`, serialize: JSON.stringify, deserialize });
    const cache = createCache({ stores: [memory, far], ttl: hour });
    await cache.wrap("key", () => "old", { tags: ["tag"] });
    await memory.clear();
    const early = cache.wrap("key", noLoad);
    await answered.opened;
    await write(cache);
    written.open();
    assert.equal(await early, "old");
    assert.equal(await cache.wrap("key", () => "new"), "new", String(write));
    await cache.disconnect();
  }
});

test("a page carries the tags of a part whose loader threw", async () => {
  const part = async () => {
    addTags("added");
    await corral.fetch("deeper", () => 1, { ttl: hour, tags: ["deep"] });
    throw new Error("not found");
  };
  await corral.fetch("page", () => corral.fetch("thrown", part, { ttl: hour }).catch(() => "empty"), { ttl: hour });
  const tags = /** @type {string[]} */ (await redis.call("TAG.LIST", "page"));
  assert.deepEqual(tags.sort(), ["added", "deep"]);
});

test("a caller who comes after a delete does not share an older load", async () => {
  const started = gate();
  const query = gate();
  const load = () => {
    started.open();
    return query.opened;
  };
  const early = corral.fetch("raced", load, { ttl: hour });
  await started.opened;
  await corral.delete("raced");
  const late = corral.fetch("raced", () => "new", { ttl: hour });
  query.open("old");
  assert.deepEqual(await Promise.all([early, late]), ["old", "new"]);
});

test("callers who share a load each get their own copy", async () => {
  const [first, second] = await Promise.all([() => ({ n: 1 }), noLoad].map((load) => corral.fetch("copied", load, { ttl: hour })));
  assert.deepEqual(first, second);
  assert.notEqual(first, second);
});

test("a batch can tag one key alone, and tags and prefixes take the keyPrefix", async () => {
  const prefixed = new Corral(redis.duplicate({ keyPrefix: "p:", lazyConnect: true }));
  const load = (/** @type {string[]} */ keys) => {
    forKey("row:a", () => addTags("only-a"));
    return new Map(keys.map((key) => [key, key]));
  };
  await prefixed.fetchMany(["row:a", "row:b"], load, { ttl: hour });
  assert.deepEqual(await redis.call("TAG.LIST", "p:row:a"), ["p:only-a"]);
  await prefixed.deleteTags("only-a");
  assert.deepEqual(await redis.keys("p:*"), ["p:row:b"]);
  assert.equal(await prefixed.deletePrefix("row:"), 1);
});

test("a value that cannot be encoded still reaches its caller", async () => {
  /** @type {string[]} */
  const warnings = [];
  const logged = new Corral(redis, { logger: { warn: (message) => warnings.push(message) } });
  assert.equal(await logged.fetch("bigint", () => 1n, { ttl: hour }), 1n);
  assert.match(warnings.join(), /could not be encoded/);
  assert.equal(await statusOf("bigint"), "MISS");
});

test("a load that never ends times out, and a cycle fails at once", async () => {
  const impatient = new Corral(redis, { loadTimeout: 20 });
  await assert.rejects(impatient.fetch("hung", () => gate().opened, { ttl: hour }), TimeoutError);
  /** @type {() => Promise<unknown>} */
  const cycle = () => corral.fetch("cycle", cycle, { ttl: hour });
  await assert.rejects(cycle(), CycleError);
});

test("without Corral, get is a miss and del fails", async () => {
  const cache = createCache({ stores: [createKeyv("redis://127.0.0.1:1")] });
  assert.equal(await cache.get("key"), undefined);
  await assert.rejects(cache.del("key"), UnreachableError);
});

test("plain calls get over a silent server, and a set that was lost leaves no old value", async (t) => {
  let silent = false;
  const proxy = createServer((client) => {
    const server = connect(Number(new URL(url).port), "127.0.0.1");
    client.on("data", (data) => silent || server.write(data));
    client.on("error", () => undefined).on("close", () => server.destroy());
    server.pipe(client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (proxy.address());
  const cache = createCache({ stores: [createKeyv(`redis://127.0.0.1:${port}`, { replyTimeout: 300, logger: { warn: () => undefined } })] });
  t.after(() => cache.disconnect().then(() => proxy.close()));
  await until(() => cache.set("lost", "old").then(async () => (await cache.get("lost")) === "old"));

  silent = true;
  assert.equal(await cache.get("lost"), undefined);
  await cache.set("lost", "new");
  assert.equal(await redis.exists("lost"), 1);
  silent = false;
  await until(async () => (await redis.exists("lost")) === 0);
});

test("mistakes are named", async () => {
  await assert.rejects(corral.fetch("key", noLoad, { ttl: 0 }), /ttl must be a number from 1/);
  await assert.rejects(corral.fetchMany(["key"], () => /** @type {never} */ ({}), { ttl: hour }), /must return a Map/);
  assert.throws(() => new Corral(redis, { maxFallbacks: 0 }), /maxFallbacks/);
  assert.throws(() => new Corral(new Cluster([], { lazyConnect: true })), /not a Redis Cluster/);
  assert.throws(() => createCache({ stores: [new Keyv()] }), /last of the stores/);
  const onRedis = createCache({ stores: [createKeyv(process.env.REDIS_URL)] });
  await assert.rejects(onRedis.wrap("key", noLoad), /not Corral/);
});
