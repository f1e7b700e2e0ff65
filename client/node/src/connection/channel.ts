import { Breaker } from "../breaker.js";
import { UnreachableError } from "../errors.js";
import type { Settings } from "../settings.js";
import type { Command, Driver } from "./driver.js";
import { Link } from "./link.js";

/** How soon a PING follows a command that was sent on the lent client. */
const pingDelay = 100;

/** The way of all commands that do not wait: one link, a second try, and a breaker. */
export class Channel {
  private readonly link: Link;
  /** Spares callers the timeouts of a server that is known to be away. */
  private readonly breaker = new Breaker();
  private ping?: NodeJS.Timeout;

  constructor(
    private readonly driver: Driver,
    private readonly settings: Settings,
  ) {
    this.link = new Link(driver, settings.replyTimeout);
  }

  /** Whether a command that can be done without should be tried. A deletion always is. */
  mayBeReachable(): boolean {
    return this.breaker.allows();
  }

  checkReachable(): void {
    if (!this.mayBeReachable()) {
      throw new UnreachableError("Corral is unreachable");
    }
  }

  /** The command must be safe to repeat. */
  async send(command: Command): Promise<unknown> {
    const began = performance.now();
    for (let tries = 1; ; tries++) {
      try {
        const reply = await this.link.send(command);
        this.report();
        return reply;
      } catch (error) {
        // After a long silence, only Sentinels can lead a second try to another node.
        const promising = this.driver.sentinels ?? performance.now() - began < this.settings.replyTimeout / 2;
        if (tries > 1 || !promising || !(error instanceof UnreachableError)) {
          this.report(error);
          throw error;
        }
      }
    }
  }

  /**
   * Returns the library's client, for commands that are sent at once. Nothing times those, so a PING
   * follows them. If the server is silent, its timeout drops the connection, and they fail with it.
   */
  async lend(): Promise<unknown> {
    this.checkReachable();
    this.ping ??= setTimeout(() => {
      this.ping = undefined;
      this.send(["PING"]).catch(() => undefined); // The breaker has been told.
    }, pingDelay);
    return (await this.link.connect()).client;
  }

  close(): void {
    clearTimeout(this.ping);
    this.link.close();
  }

  private report(error?: unknown): void {
    const wasOpen = this.breaker.open;
    if (error instanceof UnreachableError) {
      this.breaker.failed();
    } else {
      this.breaker.succeeded();
    }
    if (this.breaker.open !== wasOpen) {
      const news = wasOpen ? "Corral is reachable again" : `${String(error)}; loading from the origin, a few at a time`;
      this.settings.logger.warn(`corral: ${news}`);
    }
  }
}
