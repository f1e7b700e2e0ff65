// cache-manager's wrap, on Keyv's Redis store. See driver_test.go for the protocol.
import { connect } from "node:net";
import process from "node:process";
import { createInterface } from "node:readline";
import KeyvRedis from "@keyv/redis";
import { createCache } from "cache-manager";
import { Keyv } from "keyv";

const [testPort, callers] = process.argv.slice(2).map(Number);
/** @type {Record<string, import("cache-manager").Cache>} */
const caches = {};

async function serve() {
  const test = connect(testPort, "127.0.0.1");
  const lines = createInterface({ input: test })[Symbol.asyncIterator]();
  const query = async () => {
    test.write("query\n");
    return (await lines.next()).value;
  };
  for await (const line of lines) {
    const [verb, port, pool, key, ttl] = line.split(" ");
    const url = `redis://127.0.0.1:${port}`;
    const cache = (caches[`${port} ${pool}`] ??= createCache({ stores: [new Keyv({ store: new KeyvRedis(url) })] }));
    const value = await (verb === "fetch" ? cache.wrap(key, query, Number(ttl) * 1000) : cache.del(key));
    test.write(`done ${value}\n`);
  }
}

await Promise.all(Array.from({ length: callers }, serve));
