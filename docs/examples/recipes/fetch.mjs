import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {(command: string, key: string, ...args: (string | Buffer)[]) => Promise<unknown>} Send */

/**
 * Resolves to key's value, or to null if it has no row.
 * @param {Send} send
 * @param {string} key
 * @param {number} ttl in seconds
 * @param {(signal: AbortSignal) => Promise<Buffer | null>} load
 * @returns {Promise<Buffer | null>}
 */
export async function fetchCached(send, key, ttl, load, timeoutMs = 10_000) {
  const reload = async (/** @type {Buffer} */ token) => {
    let value;
    try {
      value = await load(AbortSignal.timeout(3000));
    } catch (error) {
      await send("UNLOCK", key, token, "FAILED", String(error));
      throw error;
    }
    await (value === null ? send("FILLABSENT", key, token) : send("FILL", key, token, value, String(ttl)));
    return value;
  };
  const id = randomUUID();
  const deadline = performance.now() + timeoutMs;
  for (let pause = 20; performance.now() < deadline; pause = Math.min(2 * pause, 200)) {
    // WAIT is safe on this shared connection: any other command ends the wait.
    const reply = await send("GETORLOCK", key, "LOCK", "3s", "ID", id, "WAIT", "500ms");
    const [status, value, token] = /** @type {[Buffer, Buffer | null, Buffer]} */ (reply);
    if (String(status) === "LOAD") return reload(token);
    if (String(status) === "REFRESH") reload(token).catch(console.error);
    if (String(status) !== "RETRY") return value; // also HIT, STALE and ABSENT
    await sleep(pause);
  }
  throw new Error(`gave up waiting for ${key}`);
}
