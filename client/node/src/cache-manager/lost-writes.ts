import type { Server } from "../server.js";

const mostKeys = 100_000;
const retryInterval = 100;

/**
 * The keys whose `set` did not reach Corral. Keyv's own store would hold the request until the server was back.
 * Here the request goes on, and the value that it meant to replace is deleted as soon as that can be done.
 */
export class LostWrites {
  private readonly keys = new Set<string>();
  private retry?: NodeJS.Timeout;

  constructor(private readonly server: Server) {}

  add(key: string): void {
    if (this.keys.size < mostKeys) {
      this.keys.add(key);
    }
    this.retry ??= setTimeout(() => void this.deleteAll(), retryInterval).unref();
  }

  /** A later `set` of the key is on its way. */
  forget(key: string): void {
    this.keys.delete(key);
  }

  clear(): void {
    this.keys.clear();
  }

  private async deleteAll(): Promise<void> {
    try {
      await this.server.channel.send(["PING"]);
      await Promise.all([...this.keys].map((key) => this.server.send("DEL", key).then(() => this.keys.delete(key))));
    } catch {
      // The keys stay for the next try.
    }
    this.retry = this.keys.size > 0 ? this.retry?.refresh() : undefined;
  }
}
