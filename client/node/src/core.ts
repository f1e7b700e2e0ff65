import { driverFor, type Source } from "./connection/driver.js";
import { CycleError } from "./errors.js";
import { Fetching } from "./fetching.js";
import { Loader, type Outcomes } from "./loader.js";
import { moment, type Outcome, type Request } from "./request.js";
import { prefixed } from "./scope.js";
import { Server } from "./server.js";
import { type Options, withDefaults } from "./settings.js";

/** What `Corral` and the cache for cache-manager are both made of. Its fetches throw the failures of their outcomes. */
export class Core {
  readonly server: Server;
  private readonly loader: Loader;
  private readonly longestWait: number;
  /** The running fetch of each key, which other callers in this process follow. */
  private readonly flights = new Map<string, Promise<Outcome<unknown>>>();
  private readonly freshFlights = new Map<string, Promise<Outcome<unknown>>>();

  constructor(source: Source, options: Options) {
    const settings = withDefaults(options);
    this.server = new Server(driverFor(source), settings);
    this.loader = new Loader(this.server, settings);
    this.longestWait = settings.loadTimeout + settings.lockTime;
  }

  /**
   * One caller of a key runs the loop, and the rest follow it. A follower takes the outcome only if it came
   * before that was established: it may have just changed the row and deleted the key, while an older answer
   * was on its way. Those who came too late go round again, and one of them leads.
   */
  async fetch<T>(key: string, request: Request<T>): Promise<Outcome<T>> {
    if (request.outer) {
      // It must ask in its own load's name, to borrow that load's place in a budget.
      const outcomes = await this.fetchMany([key], request);
      return outcomes.get(key) as Outcome<T>;
    }
    const arrived = moment();
    const deadline = performance.now() + this.longestWait;
    const flights = request.fresh ? this.freshFlights : this.flights;
    for (let flight = flights.get(key); flight; flight = flights.get(key)) {
      const outcome = await flight.catch(() => undefined);
      const copy = outcome && (await follow(outcome, arrived, request));
      if (copy) {
        return copy;
      }
    }
    const flight = new Fetching(this.server, this.loader, request, deadline).runOne(key);
    flights.set(key, flight);
    try {
      const outcome = await flight;
      if (outcome.failure) {
        throw outcome.failure.own;
      }
      return outcome;
    } finally {
      flights.delete(key);
    }
  }

  async fetchMany<T>(keys: string[], request: Request<T>): Promise<Outcomes<T>> {
    const { outer } = request;
    const own = keys.find((key) => outer?.load.encloses(this.server, key));
    if (own !== undefined) {
      throw new CycleError(`the loader of "${own}" fetches that key`);
    }
    // These go up in any case: a row that a filter rules out has no marker to carry them.
    outer?.basis.add(prefixed(request.tagPrefix, request.tags));
    const deadline = performance.now() + this.longestWait;
    const outcomes = await new Fetching(this.server, this.loader, request, deadline).run(keys);
    for (const { tags = [], proven } of outcomes.values()) {
      outer?.basis.add(tags, proven);
    }
    for (const { failure } of outcomes.values()) {
      if (failure) {
        throw failure.own;
      }
    }
    return outcomes;
  }

  async close(): Promise<void> {
    await this.loader.finishRefreshes();
    this.server.close();
  }
}

/** Returns a follower's own copy of an outcome, unless it must ask for itself. */
async function follow<T>(outcome: Outcome<unknown>, arrived: number, request: Request<T>): Promise<Outcome<T> | undefined> {
  if (outcome.asOf < arrived) {
    return undefined;
  }
  if (outcome.failure) {
    throw outcome.failure.others;
  }
  try {
    const value = outcome.stored && (await request.codec.decode(outcome.stored));
    return { ...outcome, value, loaded: false };
  } catch {
    return undefined;
  }
}
