// Turns the suite's configuration into the options of each library.
import { readFileSync } from "node:fs";

/** @typedef {import("./app.mjs").Config} Config */

/** @param {string} addr */
export function address(addr) {
  const [host, port] = addr.split(":");
  return { host, port: Number(port) };
}

/** @param {Config} config */
export function trust(config) {
  return config.tls_ca ? { ca: readFileSync(config.tls_ca) } : undefined;
}

/** @type {(config: Config) => import("corral-cache").Options} */
export function settings(config) {
  return {
    lockTime: config.lock_ms,
    loadTimeout: config.load_timeout_ms,
    replyTimeout: config.reply_timeout_ms,
    maxFallbacks: config.max_fallbacks,
  };
}

/** @param {Config} config */
export function nodeRedisOptions(config) {
  const { addr, username, password } = config;
  const tls = trust(config);
  const where = addr ? address(addr) : {};
  return { username, password, socket: tls ? { ...where, ...tls, tls: /** @type {const} */ (true) } : where };
}

/** @param {Config} config */
export function sentinelOptions(config) {
  const access = nodeRedisOptions(config);
  const sentinelRootNodes = config.sentinels?.map(address);
  return sentinelRootNodes && { name: "mymaster", sentinelRootNodes, nodeClientOptions: access, sentinelClientOptions: access };
}
