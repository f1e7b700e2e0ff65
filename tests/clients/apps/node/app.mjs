// An application for the conformance suite, which says in each request what to do.
// Its argument names what it is built on: ioredis, node-redis or cache-manager.
import { createServer, get } from "node:http";
import { json } from "node:stream/consumers";
import { addTags, OriginDownError } from "corral-cache";

/**
 * @typedef {{name: string, addr?: string, sentinels?: string[], tls_ca?: string, username?: string, password?: string,
 *   prefix?: string, lock_ms?: number, load_timeout_ms?: number, reply_timeout_ms?: number, max_fallbacks?: number,
 *   native?: boolean}} Config
 * @typedef {{keys: [string, ...string[]], origin: string, ttl: number, stale?: number, jitter?: number, tags?: string[]}} Fetch
 * @typedef {Fetch & {config: Config, op: string, count: number}} Request
 * @typedef {{tags?: string[], inner?: Fetch, throw?: string, text?: string, values?: Record<string, string | null>}} Row
 * @typedef {Pick<import("corral-cache").Corral, "fetch" | "delete" | "deleteTags"> &
 *   Partial<Pick<import("corral-cache").Corral, "fetchMany">>} Cache
 */

class OriginFailure extends Error {}
class NotFoundError extends Error {}

/** @type {{open(config: Config): Cache}} */
const { open } = await import(`./${process.argv[2]}.mjs`);
/** @type {Record<string, Cache>} */
const caches = {};

/** @param {Fetch} request */
function optionsOf({ ttl, stale, jitter, tags }) {
  return { ttl: ttl * 1000, staleFor: stale && stale * 1000, jitter: jitter && jitter * 1000, tags };
}

/** @type {(cache: Cache, request: Fetch) => Promise<string | undefined>} */
function fetchOne(cache, request) {
  const [key] = request.keys;
  return cache.fetch(key, async () => (await query(cache, request.origin, [key])).get(key), optionsOf(request));
}

/** @type {(cache: Cache, origin: string, keys: string[]) => Promise<Map<string, string>>} */
async function query(cache, origin, keys) {
  const response = await new Promise((resolve, reject) => get(`${origin}?keys=${keys}`, resolve).on("error", reject));
  const row = /** @type {Row} */ (await json(response));
  addTags(...(row.tags ?? []));
  const part = (row.inner && (await fetchOne(cache, row.inner))) ?? "";
  if (row.throw) {
    throw row.throw === "failure" ? new OriginFailure(row.text) : new NotFoundError(row.text);
  }
  const found = Object.entries(row.values ?? {}).filter(([, value]) => value !== null);
  return new Map(found.map(([key, value]) => [key, value + part]));
}

/** @type {Record<string, (cache: Cache, request: Request) => Promise<object | void>>} */
const operations = {
  fetch: async (cache, request) => ({ values: { [request.keys[0]]: await fetchOne(cache, request) } }),
  async fetch_many(cache, request) {
    const values = await cache.fetchMany?.(request.keys, (keys) => query(cache, request.origin, keys), optionsOf(request));
    return { values: Object.fromEntries(values ?? []) };
  },
  delete: (cache, request) => cache.delete(request.keys[0]),
  delete_tags: (cache, request) => cache.deleteTags(...(request.tags ?? [])),
  async time(cache, request) {
    await fetchOne(cache, request);
    const began = performance.now();
    for (let i = 0; i < request.count; i++) {
      await fetchOne(cache, request);
    }
    return { seconds: (performance.now() - began) / 1000 };
  },
};

/** @param {Request} request */
async function answer(request) {
  try {
    caches[request.config.name] ??= open(request.config);
    return (await operations[request.op](caches[request.config.name], request)) ?? {};
  } catch (error) {
    const kinds = { failure: OriginFailure, ordinary: NotFoundError, origin_down: OriginDownError };
    const [kind] = Object.entries(kinds).find(([, type]) => error instanceof type) ?? ["other"];
    return { error: { kind, text: /** @type {Error} */ (error).message } };
  }
}

createServer(async (request, response) => {
  response.end(JSON.stringify(await answer(/** @type {Request} */ (await json(request)))));
}).listen(Number(process.env.PORT), "127.0.0.1");
