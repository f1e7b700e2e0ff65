import { setTimeout as sleep } from "node:timers/promises";
import { Breaker } from "./breaker.js";
import { within } from "./deadline.js";
import { OriginDownError, TimeoutError, typeName } from "./errors.js";
import { moment, type Outcome, type Request, unshared } from "./request.js";
import { Load, prefixed } from "./scope.js";
import type { Grant, Server } from "./server.js";
import type { Settings } from "./settings.js";
import { Slots } from "./slots.js";

export type Outcomes<T> = Map<string, Outcome<T>>;

/** Runs loaders: under a lock, in the background, or in the fallback. A loader's exception is in the outcomes. */
export class Loader {
  private readonly refreshes = new Set<Promise<void>>();
  /** These two stand in for the server's budgets and back-off, so that a dead cache does not kill the database. */
  private readonly fallbacks: Slots;
  private readonly origin = new Breaker();

  constructor(
    private readonly server: Server,
    private readonly settings: Settings,
  ) {
    this.fallbacks = new Slots(settings.maxFallbacks);
  }

  /** Loads the granted keys, holds their locks meanwhile, and fills them. */
  async locked<T>(request: Request<T>, grants: readonly Grant[]): Promise<Outcomes<T>> {
    const keys = grants.map((grant) => grant.key);
    const extender = setInterval(() => void this.server.extend(grants), this.settings.lockTime / 3);
    const outcomes = await this.run(request, keys, grants);
    clearInterval(extender);
    await Promise.all(grants.map((grant) => this.report(request, grant, outcomes.get(grant.key) as Outcome<T>)));
    return outcomes;
  }

  /** Reloads in the background. Past the limit the locks go back, and a later caller gets them. */
  async refresh<T>(request: Request<T>, grants: readonly Grant[]): Promise<void> {
    if (this.refreshes.size >= this.settings.maxRefreshes) {
      return this.server.unlock(grants);
    }
    const refresh = this.locked(request, grants)
      .then((outcomes) => {
        const [first] = outcomes.values();
        request.refreshed?.(first as Outcome<T>);
        if (first?.failure) {
          throw first.failure.own;
        }
      })
      .catch((error: unknown) => this.warn("a background refresh failed", error))
      .finally(() => this.refreshes.delete(refresh));
    this.refreshes.add(refresh);
  }

  async finishRefreshes(): Promise<void> {
    await Promise.all(this.refreshes);
  }

  /** Loads while Corral is unreachable. Returns nothing if no place came free in time. */
  async unlocked<T>(request: Request<T>, keys: string[], patience: number): Promise<Outcomes<T> | undefined> {
    const lent = request.outer?.load.place;
    const place = lent?.tryTake() ? lent : this.fallbacks;
    if (place !== lent && !(await place.take(patience))) {
      return undefined;
    }
    // An outer load may be the breaker's one probe, which could never succeed without its parts.
    if (!request.outer && !this.origin.allows()) {
      place.release();
      const error = new OriginDownError("loads are failing, and Corral is unreachable");
      return failed(keys, { own: error, others: error });
    }
    // A load that outlives its timeout keeps its place: the origin is still working on it.
    const outcomes = await this.run(request, keys, [], () => place.release());
    const [first] = outcomes.values();
    if (first?.failure?.others) {
      this.origin.failed();
    } else {
      this.origin.succeeded();
    }
    outcomes.forEach((outcome) => (outcome.proven = false));
    return outcomes;
  }

  private async run<T>(request: Request<T>, keys: string[], grants: readonly Grant[], ended?: () => void): Promise<Outcomes<T>> {
    const load = new Load(this.server, keys, grants, request.outer?.load, request.tagPrefix);
    load.shared.add(prefixed(request.tagPrefix, request.tags));
    const asOf = moment();
    let found;
    try {
      found = await load.run(() => this.call(request, keys, ended));
    } catch (own) {
      // After an ordinary exception each caller gets its turn to load, and so its own exception.
      const others = this.settings.isOrdinary(own) ? undefined : new OriginDownError(typeName(own));
      return failed(keys, { own, others }, load);
    }
    const outcomes: Outcomes<T> = new Map();
    for (const key of keys) {
      const { tags, proven } = load.basisOf(key);
      const value = found.get(key);
      outcomes.set(key, { value, tags, proven, loaded: true, asOf, ...(await this.encode(request, value)) });
    }
    return outcomes;
  }

  /** Gives up on a loader at the timeout, even if it ignores its signal. */
  private call<T>(request: Request<T>, keys: string[], ended?: () => void): ReturnType<Request<T>["load"]> {
    const { loadTimeout } = this.settings;
    const timeout = new AbortController();
    return within(loadTimeout, request.load([...keys], timeout.signal).finally(ended), () => {
      const error = new TimeoutError(`the load took over ${loadTimeout} ms`);
      timeout.abort(error);
      return error;
    });
  }

  private async encode<T>(request: Request<T>, value: T | undefined): Promise<Partial<Outcome<T>>> {
    try {
      return value === undefined ? {} : { stored: Buffer.from(await request.codec.encode(value)) };
    } catch (error) {
      this.warn("a loaded value could not be encoded", error);
      return { proven: false, asOf: unshared };
    }
  }

  /** Ends a lock as the outcome calls for. Whatever goes wrong here, the caller keeps its value. */
  private async report<T>(request: Request<T>, grant: Grant, outcome: Outcome<T>): Promise<void> {
    if (outcome.failure || outcome.asOf === unshared) {
      return this.server.unlock([grant], outcome.failure?.others?.message);
    }
    try {
      await this.fill(request, grant, outcome);
    } catch (error) {
      outcome.proven = false;
      this.warn("a loaded value was not stored", error);
      void this.server.unlock([grant]); // The caller has waited long enough.
    }
  }

  private async fill<T>(request: Request<T>, grant: Grant, outcome: Outcome<T>): Promise<void> {
    if (!outcome.proven) {
      // A part may be old. After this the server keeps the value only as stale, so one reader reloads it.
      await this.server.send("INVALIDATE", grant.key);
    }
    const lifetime = request.lifetime(outcome.value);
    const sent = moment();
    outcome.proven = await this.server.fill(grant, outcome.stored, lifetime, outcome.tags ?? []);
    if (outcome.proven) {
      outcome.asOf = sent; // No write raced the load, so those who came during it may have the value too.
    }
    if (lifetime.ttl <= 1) {
      await sleep(2); // It was meant only for those who are waiting. This caller's next fetch must not find it.
    }
  }

  private warn(what: string, error: unknown): void {
    this.settings.logger.warn(`corral: ${what}: ${String(error)}`);
  }
}

/** A failure keeps what its load was made from, since an outer loader may catch it and make a value of that. */
function failed<T>(keys: string[], failure: NonNullable<Outcome<T>["failure"]>, load?: Load): Outcomes<T> {
  const asOf = failure.others ? moment() : unshared;
  return new Map(keys.map((key) => [key, { failure, proven: true, asOf, ...load?.basisOf(key) }]));
}
