import { ioredisDriver, type IORedis } from "./ioredis.js";
import { nodeRedisDriver, nodeRedisSentinelDriver, type NodeRedis, type SentinelOptions } from "./node-redis.js";

/** An ioredis or node-redis client, or the options of node-redis's `createSentinel`. Only its settings are used. */
export type Source = IORedis | NodeRedis | SentinelOptions;

export type Command = [name: string, ...args: (string | Buffer)[]];

export interface Address {
  host: string;
  port: number;
}

/** One socket, which never reconnects or resends. Bulk strings come back as buffers. */
export interface Connection {
  /** The library's client. */
  readonly client: unknown;
  /** Once it is open, the socket does not keep the process alive. */
  open(): Promise<void>;
  isOpen(): boolean;
  send(command: Command): Promise<unknown>;
  /** Also fails all that is waiting for a reply. */
  destroy(): void;
}

export interface Sentinels {
  readonly masterName: string;
  readonly addresses: readonly Address[];
  connection(address: Address): Connection;
}

/** Makes connections with one library, and with the settings that the application gave it. */
export interface Driver {
  /** The libraries put this only before the keys of commands that they know. */
  readonly keyPrefix: string;
  readonly sentinels?: Sentinels;
  /** The address is the one that a Sentinel gave, if any. */
  connection(address?: Address): Connection;
}

export function driverFor(source: Source): Driver {
  if (typeof source === "object") {
    if ("sentinelRootNodes" in source) {
      return nodeRedisSentinelDriver(source);
    }
    if ("getSentinelNode" in source) {
      throw new TypeError("corral: a node-redis Sentinel client hides its settings; pass the options of createSentinel instead");
    }
    if ("slots" in source) {
      throw new TypeError("corral: Corral is not a Redis Cluster; use a client for one address, or for Sentinel");
    }
    if ("callBuffer" in source) {
      return ioredisDriver(source);
    }
    if ("duplicate" in source) {
      return nodeRedisDriver(source);
    }
  }
  throw new TypeError("corral: expected an ioredis or node-redis client, or the options of createSentinel");
}
