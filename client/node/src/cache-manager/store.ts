import OwnKeyvRedis, { createKeyv as createOwnKeyv, type KeyvRedisOptions, type RedisClientConnectionType } from "@keyv/redis";
import type { Keyv } from "keyv";
import type { Source } from "../connection/driver.js";
import { Core } from "../core.js";
import type { Options } from "../settings.js";

type Connect = ConstructorParameters<typeof OwnKeyvRedis>[0];

export type StoreOptions = KeyvRedisOptions & Options;

/** The store of `@keyv/redis`, on a connection that gets over a frozen server. It also takes Corral's settings. */
export class KeyvRedis<T = unknown> extends OwnKeyvRedis<T> {
  /** @internal */
  readonly core: Core;

  constructor(connect?: Connect, options: StoreOptions = {}) {
    super(connect, options);
    const viaSentinel = typeof connect === "object" && "sentinelRootNodes" in connect;
    this.core = new Core((viaSentinel ? connect : this.client) as Source, options);
  }

  override async getClient(): Promise<RedisClientConnectionType> {
    return (await this.core.server.channel.lend()) as RedisClientConnectionType;
  }

  override async disconnect(force?: boolean): Promise<void> {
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
