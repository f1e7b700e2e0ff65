import { asError, CorralError, UnreachableError } from "../errors.js";
import { dial, isRefusal } from "./dial.js";
import type { Command, Connection, Driver } from "./driver.js";

const checksPerTimeout = 6;

/** A connection that is opened when it is needed, and dropped when it fails or goes silent. */
export class Link {
  private connection?: Connection;
  private dialing?: Promise<Connection>;
  private closed = false;

  /** Runs while a connection is open, and keeps the process alive while replies are due. */
  private watchdog?: NodeJS.Timeout;
  private due = 0;
  private silentChecks = 0;

  constructor(
    private readonly driver: Driver,
    private readonly dialTimeout: number,
    private readonly replyTimeout = dialTimeout,
  ) {}

  /** Fails with the server's refusal as a `CorralError`, or else with an `UnreachableError`. */
  async send(command: Command): Promise<unknown> {
    const connection = this.connection?.isOpen() ? this.connection : await this.connect();
    if (this.due++ === 0) {
      this.silentChecks = 0;
      this.watchdog?.ref();
    }
    try {
      return await connection.send(command);
    } catch (thrown) {
      const error = explain(thrown);
      if (error instanceof UnreachableError && connection === this.connection) {
        this.drop();
      }
      throw error;
    } finally {
      this.silentChecks = 0;
      if (--this.due === 0) {
        this.watchdog?.unref();
      }
    }
  }

  async connect(): Promise<Connection> {
    if (this.closed) {
      throw new CorralError("the client is closed");
    }
    if (this.connection?.isOpen()) {
      return this.connection;
    }
    this.dialing ??= this.redial();
    return this.dialing;
  }

  close(): void {
    this.closed = true;
    this.drop();
  }

  private async redial(): Promise<Connection> {
    this.drop();
    try {
      const connection = await dial(this.driver, this.dialTimeout);
      this.connection = connection;
      this.watchdog = setInterval(() => this.check(), this.replyTimeout / checksPerTimeout).unref();
      if (this.closed) {
        this.drop();
      }
      return connection;
    } catch (thrown) {
      throw explain(thrown);
    } finally {
      this.dialing = undefined;
    }
  }

  /** Counts checks and not time, so that a blocked event loop is not taken for a silent server. */
  private check(): void {
    if (this.due > 0 && ++this.silentChecks > checksPerTimeout) {
      this.drop();
    }
  }

  private drop(): void {
    clearInterval(this.watchdog);
    this.connection?.destroy();
    this.connection = undefined;
  }
}

/** The library's error is not kept as the cause, since ioredis puts a command's arguments in it, even a password. */
function explain(thrown: unknown): CorralError {
  const error = asError(thrown);
  if (isRefusal(error)) {
    return new CorralError(error.message);
  }
  return new UnreachableError(`Corral is unreachable: ${error.message || (error as NodeJS.ErrnoException).code}`);
}
