import { randomUUID } from "node:crypto";
import { Channel } from "./connection/channel.js";
import type { Driver } from "./connection/driver.js";
import { Link } from "./connection/link.js";
import { asError, CorralError, OriginDownError, UnreachableError } from "./errors.js";
import { type Lifetime, longestLifetime, type Settings } from "./settings.js";

const waitingConnections = 8;
const longestWait = 1000;
const longestPrefixCommand = 10 * 60 * 1000;

/** The right to load one key. */
export interface Grant {
  key: string;
  token: string;
}

/** What GETORLOCK said of one key. "ERROR" is for the caller to see, and "UNREACHABLE" sends it to the origin. */
export interface Answer {
  key: string;
  status: "HIT" | "STALE" | "REFRESH" | "LOAD" | "RETRY" | "ABSENT" | "UNREACHABLE" | "ERROR";
  stored?: Buffer;
  token?: string;
  tags?: string[];
  error?: Error;
}

/** How a caller asks. */
export interface Question {
  fresh: boolean;
  nested: boolean;
  /** The lock of the load that the caller is inside. */
  inside?: Grant;
}

/** Speaks Corral's commands. Keys are given without the client's prefix. */
export class Server {
  readonly channel: Channel;
  readonly keyPrefix: string;
  /** Waits have connections of their own, since any command behind a wait ends it. */
  private readonly waitLinks: Link[];
  private readonly idleWaitLinks: Link[];
  private readonly lockTime: string;
  private readonly name = randomUUID().slice(-12);
  private calls = 0;

  constructor(
    private readonly driver: Driver,
    private readonly settings: Settings,
  ) {
    const { replyTimeout, lockTime } = settings;
    this.keyPrefix = driver.keyPrefix;
    this.channel = new Channel(driver, settings);
    this.waitLinks = Array.from({ length: waitingConnections }, () => new Link(driver, replyTimeout, replyTimeout + longestWait));
    this.idleWaitLinks = [...this.waitLinks];
    this.lockTime = duration(lockTime);
  }

  /** The keys share one ID, so they take one place in a guard's budget, and a second try gets the same tokens. */
  ask(keys: readonly string[], question: Question): Promise<Answer>[] {
    if (!this.channel.mayBeReachable()) {
      return keys.map((key) => Promise.resolve({ key, status: "UNREACHABLE" }));
    }
    const options = this.optionsOf(question);
    return keys.map((key) => answerTo(key, this.send("GETORLOCK", key, options)));
  }

  /** Parks at the server until another caller's load ends. It is only a quicker kind of pause, so any trouble is a RETRY. */
  async wait(key: string, question: Question): Promise<Answer> {
    const link = this.idleWaitLinks.pop();
    if (!link) {
      return { key, status: "RETRY" };
    }
    const options = [...this.optionsOf(question), "WAIT", duration(longestWait)];
    const answer = await answerTo(key, link.send(["GETORLOCK", this.keyPrefix + key, ...options]));
    this.idleWaitLinks.push(link);
    return answer.status === "UNREACHABLE" ? { key, status: "RETRY" } : answer;
  }

  /** Without a value, it marks the key absent for the ttl. Returns whether the server accepted it. */
  async fill({ key, token }: Grant, stored: Buffer | undefined, lifetime: Lifetime, tags: Iterable<string>): Promise<boolean> {
    const { ttl, staleFor, jitter } = lifetime;
    const tagged = [...tags].flatMap((tag) => ["TAG", tag]);
    if (stored === undefined) {
      return Number(await this.send("FILLABSENT", key, [token, duration(ttl), ...tagged])) === 1;
    }
    const aging = [duration(ttl), ...optional("STALE", staleFor), ...optional("JITTER", jitter)];
    return Number(await this.send("FILL", key, [token, stored, ...aging, ...tagged])) === 1;
  }

  /** A lock that is lost needs no handling: its fill will tell. */
  async extend(grants: readonly Grant[]): Promise<void> {
    await Promise.allSettled(grants.map(({ key, token }) => this.send("EXTENDLOCK", key, [token, this.lockTime])));
  }

  /** If this fails, the locks end by themselves. */
  async unlock(grants: readonly Grant[], failure?: string): Promise<void> {
    const outcome = failure === undefined ? [] : ["FAILED", failure];
    await Promise.allSettled(grants.map(({ key, token }) => this.send("UNLOCK", key, [token, ...outcome])));
  }

  send(name: string, key: string, args: readonly (string | Buffer)[] = []): Promise<unknown> {
    return this.channel.send([name, this.keyPrefix + key, ...args]);
  }

  async sendForTags(name: string, tagPrefix: string, tags: readonly string[]): Promise<void> {
    if (tags.length > 0) {
      await this.channel.send([name, ...tags.map((tag) => tagPrefix + tag)]);
    }
  }

  /** A command that visits every key can take seconds, so it has a connection of its own. */
  async sendForPrefix(name: string, prefix: string): Promise<number> {
    const link = new Link(this.driver, this.settings.replyTimeout, longestPrefixCommand);
    try {
      await this.channel.send(["PING"]); // A server that is away shows within the usual time.
      return Number(await link.send([name, this.keyPrefix + prefix]));
    } finally {
      link.close();
    }
  }

  close(): void {
    this.channel.close();
    this.waitLinks.forEach((link) => link.close());
  }

  private optionsOf({ fresh, nested, inside }: Question): string[] {
    const options = ["LOCK", this.lockTime, "ID", this.name + (this.calls++).toString(36)];
    if (fresh) {
      options.push("FRESH");
    }
    if (nested) {
      options.push("WITHTAGS");
    }
    if (inside) {
      options.push("INSIDE", this.keyPrefix + inside.key, inside.token);
    }
    return options;
  }
}

function duration(milliseconds: number): string {
  return milliseconds > longestLifetime ? "FOREVER" : `${Math.ceil(milliseconds)}ms`;
}

function optional(keyword: string, milliseconds: number | undefined): string[] {
  return milliseconds === undefined ? [] : [keyword, duration(milliseconds)];
}

type Reply = [status: Buffer, value: Buffer | null, token: Buffer | null, ...tags: Buffer[]];

function answerTo(key: string, reply: Promise<unknown>): Promise<Answer> {
  return reply.then(
    (fields) => {
      const [status, stored, token, ...tags] = fields as Reply;
      return {
        key,
        status: status.toString() as Answer["status"],
        stored: stored ?? undefined,
        token: token?.toString(),
        tags: tags.map(String),
      };
    },
    (thrown: unknown) => answerToError(key, asError(thrown)),
  );
}

function answerToError(key: string, error: Error): Answer {
  const { message } = error;
  if (error instanceof UnreachableError || message.startsWith("OOM")) {
    return { key, status: "UNREACHABLE" };
  }
  if (message.startsWith("OVERLOADED")) {
    return { key, status: "RETRY" };
  }
  if (message.startsWith("ORIGINDOWN")) {
    return { key, status: "ERROR", error: new OriginDownError(message) };
  }
  if (/unknown command|syntax error|needs rules/.test(message)) {
    return { key, status: "ERROR", error: new CorralError(`the server is not Corral 0.2 or later, on rules 2: ${message}`) };
  }
  return { key, status: "ERROR", error };
}
