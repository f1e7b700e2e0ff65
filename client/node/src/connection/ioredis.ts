import type { Redis, RedisOptions } from "ioredis";
import type { Address, Connection, Driver, Sentinels } from "./driver.js";

/** What marks a client of ioredis. Its own type is not named, since the application may not have that library. */
export interface IORedis {
  callBuffer: unknown;
  duplicate(): unknown;
}

/** A link times out and reconnects by itself. */
const bare: RedisOptions = {
  commandTimeout: undefined,
  disconnectTimeout: 0,
  enableAutoPipelining: false,
  enableOfflineQueue: false,
  enableReadyCheck: false,
  keyPrefix: "",
  lazyConnect: true,
  reconnectOnError: null,
  retryStrategy: null,
  sentinels: undefined,
  socketTimeout: undefined,
};

export function ioredisDriver(source: IORedis): Driver {
  const template = source as Redis;
  const { keyPrefix = "", enableTLSForSentinelMode, tls } = template.options;
  const viaSentinel = (address: Address): RedisOptions => ({
    ...translate(address, template.options),
    tls: enableTLSForSentinelMode ? tls : undefined,
  });
  return {
    keyPrefix,
    sentinels: sentinelsOf(template),
    connection: (address) => connection(template, address ? viaSentinel(address) : {}),
  };
}

function translate(address: Address, { natMap }: RedisOptions): Address {
  const name = `${address.host}:${address.port}`;
  return (typeof natMap === "function" ? natMap(name) : natMap?.[name]) ?? address;
}

function sentinelsOf(template: Redis): Sentinels | undefined {
  const { sentinels, name, sentinelUsername, sentinelPassword, sentinelTLS } = template.options;
  if (!sentinels || !name) {
    return undefined;
  }
  const access = { username: sentinelUsername, password: sentinelPassword, tls: sentinelTLS, db: 0 };
  return {
    masterName: name,
    addresses: sentinels.map(({ host = "localhost", port = 26379 }) => ({ host, port })),
    connection: (address) => connection(template, { ...address, ...access }),
  };
}

function connection(template: Redis, overrides: RedisOptions): Connection {
  const client = template.duplicate({ ...bare, ...overrides }) as Redis;
  // A failed connect() says only "Connection is closed". The cause comes as an event.
  let cause: Error | undefined;
  client.on("error", (error: Error) => {
    cause ??= error;
  });
  return {
    client,
    async open() {
      await client.connect().catch((error: unknown) => {
        cause ??= error as Error;
      });
      if (cause) {
        throw cause;
      }
      client.stream.unref();
    },
    isOpen: () => client.status === "ready",
    send: ([name, ...args]) => client.callBuffer(name, args),
    destroy: () => client.disconnect(),
  };
}
