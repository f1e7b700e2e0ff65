import { get } from "node:http";
import { buffer } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { fetchCached } from "./fetch.mjs";

const [library, port, origin, key, timeout, callers] = process.argv.slice(2);
const keyPrefix = process.env.TENANT && `${process.env.TENANT}:`;

/** @type {Promise<unknown>[]} */
const loads = [];

/** @type {(signal: AbortSignal) => Promise<Buffer | null>} */
function load(signal) {
  const loading = new Promise((resolve, reject) => {
    get(origin, { signal, agent: false }, (response) => {
      const body = buffer(response);
      if (response.statusCode === 500) reject(new Error(response.statusMessage));
      else resolve(response.statusCode === 404 ? null : body);
    }).on("error", reject);
  });
  loads.push(loading);
  return loading;
}

/** @param {import("./fetch.mjs").Send} send */
async function report(send) {
  const outcome = () =>
    fetchCached(send, key, 600, load, Number(timeout) * 1000).then(
      (value) => (value === null ? "absent" : `value ${value.toString("hex")}`),
      (error) => `error ${error}`,
    );
  console.log((await Promise.all(Array.from({ length: Number(callers) }, outcome))).join("\n"));
  await Promise.allSettled(loads); // a background refresh must get to send its fill
  await setImmediate();
}

if (library === "ioredis") {
  const [{ Redis }, { sendWith }] = await Promise.all([import("ioredis"), import("./ioredis.mjs")]);
  const redis = new Redis(Number(port), "127.0.0.1", { keyPrefix });
  await report(sendWith(redis));
  await redis.quit();
} else {
  const [{ createClient }, { sendWith }] = await Promise.all([import("redis"), import("./node-redis.mjs")]);
  const redis = await createClient({ url: `redis://127.0.0.1:${port}`, keyPrefix }).connect();
  await report(sendWith(redis));
  await redis.close();
}
