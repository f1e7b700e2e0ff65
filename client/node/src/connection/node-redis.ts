import { createRequire } from "node:module";
import type { Address, Command, Connection, Driver } from "./driver.js";

/** What marks a client of node-redis. Its own type is not named, since the application may not have that library. */
export interface NodeRedis {
  isReady: boolean;
  duplicate(): unknown;
}

/** The options of node-redis's `createSentinel`. */
export interface SentinelOptions {
  name: string;
  sentinelRootNodes: readonly Address[];
  nodeClientOptions?: object;
  sentinelClientOptions?: object;
  nodeAddressMap?: Record<string, Address> | ((address: string) => Address | undefined);
  keyPrefix?: string | Buffer;
  RESP?: 2 | 3;
}

interface ClientOptions {
  socket?: object;
  keyPrefix?: string | Buffer;
}

/** What versions 5 and 6 have in common. */
interface Client {
  readonly options?: ClientOptions;
  readonly isOpen: boolean;
  readonly isReady: boolean;
  duplicate(overrides: object): Client;
  on(event: "error", listener: () => void): void;
  connect(): Promise<unknown>;
  sendCommand(command: Command, options: object): Promise<unknown>;
  unref(): void;
  destroy(): void;
}

const bulkString = "$".charCodeAt(0);
const commandOptions = { typeMapping: { [bulkString]: Buffer }, timeout: undefined };

export function nodeRedisDriver(source: NodeRedis): Driver {
  const template = source as unknown as Client;
  return {
    keyPrefix: template.options?.keyPrefix?.toString() ?? "",
    connection: () => connection(template),
  };
}

export function nodeRedisSentinelDriver(options: SentinelOptions): Driver {
  // Loaded only here, so that an application on ioredis does not need it.
  const { createClient } = createRequire(__filename)("@redis/client") as { createClient(options: object): Client };
  const { RESP, nodeAddressMap: map } = options;
  const node = createClient({ RESP, ...options.nodeClientOptions });
  const sentinel = createClient({ RESP, ...options.sentinelClientOptions });
  const translate = (address: Address): Address => {
    const name = `${address.host}:${address.port}`;
    return (typeof map === "function" ? map(name) : map?.[name]) ?? address;
  };
  return {
    keyPrefix: options.keyPrefix?.toString() ?? "",
    sentinels: {
      masterName: options.name,
      addresses: options.sentinelRootNodes,
      connection: (address) => connection(sentinel, translate(address)),
    },
    connection: (address) => connection(node, address && translate(address)),
  };
}

function connection(template: Client, address?: Address): Connection {
  // A socket that is still connecting is out of destroy's reach, but not of a signal's.
  const destroyed = new AbortController();
  const client = template.duplicate({
    clientSideCache: undefined,
    socket: { ...template.options?.socket, ...address, reconnectStrategy: false, signal: destroyed.signal },
  });
  client.on("error", () => undefined); // The calls that it concerns fail too.
  return {
    client,
    async open() {
      await client.connect();
      client.unref();
    },
    isOpen: () => client.isReady,
    send: (command) => client.sendCommand(command, commandOptions),
    destroy() {
      if (client.isOpen) {
        client.destroy();
      }
      destroyed.abort();
    },
  };
}
