// Counts through ioredis in Sentinel mode, and prints where each write went.
const { setTimeout: sleep } = require("node:timers/promises");
const { Redis } = require("ioredis");

/**
 * @param {string} password
 * @param {string[]} ports
 */
async function main(password, ports) {
  const redis = new Redis({
    name: "mymaster",
    sentinels: ports.map((port) => ({ host: "127.0.0.1", port: Number(port) })),
    password,
    sentinelPassword: password,
  });
  redis.on("error", (error) => console.log("failed:", error.message));
  for (;;) {
    try {
      const count = await redis.incr("ioredis");
      console.log("wrote", count, "on", /tcp_port:(\d+)/.exec(await redis.info("server"))?.[1]);
    } catch (error) {
      console.log("failed:", String(error));
    }
    await sleep(50);
  }
}

main(process.argv[2], process.argv.slice(3));
