import { Corral } from "corral-cache";
import { Redis } from "ioredis";
import { address, settings, trust } from "./config.mjs";

/** @param {import("./app.mjs").Config} config */
export function open(config) {
  const { addr, sentinels, username, password, prefix } = config;
  const tls = trust(config);
  const viaSentinel = {
    name: "mymaster",
    sentinels: sentinels?.map(address),
    sentinelUsername: username,
    sentinelPassword: password,
    sentinelTLS: tls,
    enableTLSForSentinelMode: true,
  };
  const where = addr ? address(addr) : viaSentinel;
  return new Corral(new Redis({ ...where, username, password, tls, keyPrefix: prefix, lazyConnect: true }), settings(config));
}
