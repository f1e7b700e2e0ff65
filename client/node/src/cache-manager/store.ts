import OwnKeyvRedis, { createKeyv as createOwnKeyv, type KeyvRedisOptions, type RedisClientConnectionType } from "@keyv/redis";
import type { Keyv } from "keyv";
import type { Source } from "../connection/driver.js";
import { Core } from "../core.js";
import { UnreachableError } from "../errors.js";
import type { Options } from "../settings.js";
import { LostWrites } from "./lost-writes.js";

type Connect = ConstructorParameters<typeof OwnKeyvRedis>[0];

export type StoreOptions = KeyvRedisOptions & Options;

/** The store of `@keyv/redis`, on a connection that gets over a frozen server. It also takes Corral's settings. */
export class KeyvRedis<T = unknown> extends OwnKeyvRedis<T> {
  /** @internal */
  readonly core: Core;
  readonly #lostWrites: LostWrites;

  constructor(connect?: Connect, options: StoreOptions = {}) {
    super(connect, options);
    const viaSentinel = typeof connect === "object" && "sentinelRootNodes" in connect;
    this.core = new Core((viaSentinel ? connect : this.client) as Source, options);
    this.#lostWrites = new LostWrites(this.core.server);
  }

  override async getClient(): Promise<RedisClientConnectionType> {
    return (await this.core.server.channel.lend()) as RedisClientConnectionType;
  }

  override async set(key: string, value: string, ttl?: number): Promise<void> {
    const { server } = this.core;
    const storedKey = this.createKeyPrefix(key, this.namespace);
    this.#lostWrites.forget(storedKey);
    try {
      server.channel.checkReachable();
      await server.send("SET", storedKey, ttl ? [value, "PX", String(Math.ceil(ttl))] : [value]);
    } catch (error) {
      if (error instanceof UnreachableError) {
        this.#lostWrites.add(storedKey);
      }
      this.emit("error", error);
      if (this.throwOnErrors) {
        throw error;
      }
    }
  }

  override async setMany(entries: { key: string; value: string; ttl?: number }[]): Promise<void> {
    await Promise.all(entries.map(({ key, value, ttl }) => this.set(key, value, ttl)));
  }

  override async disconnect(force?: boolean): Promise<void> {
    this.#lostWrites.clear();
    await this.core.close();
    await super.disconnect(force);
  }
}

/** `createKeyv` of `@keyv/redis`, with the store above. */
export function createKeyv(connect?: Parameters<typeof createOwnKeyv>[0], options?: StoreOptions): Keyv {
  const keyv = createOwnKeyv(connect, options);
  keyv.store = new KeyvRedis(connect, options);
  return keyv;
}
