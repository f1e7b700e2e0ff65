import { AsyncLocalStorage } from "node:async_hooks";
import type { Grant } from "./server.js";
import { Slots } from "./slots.js";

/** What a value was made from. */
export class Basis {
  readonly tags = new Set<string>();
  /** False if a part of the value may be older than its rows, since the server has not accepted that part. */
  proven = true;

  add(tags: Iterable<string>, proven = true): void {
    for (const tag of tags) {
      this.tags.add(tag);
    }
    this.proven &&= proven;
  }
}

/** The work of a loader for all its keys, or for one of them. */
export interface Scope {
  readonly load: Load;
  readonly basis: Basis;
}

const scopes = new AsyncLocalStorage<Scope>();
let runningLoads = 0;

/** One call of a loader. It follows the loader's code through `await`, which is how a fetch knows that it is inside it. */
export class Load {
  /** Lent to one inner load at a time while Corral is unreachable. Else outer loads could fill the fallback, and wait for it. */
  readonly place = new Slots(1);
  readonly shared = new Basis();
  readonly own: ReadonlyMap<string, Basis>;
  running = false;

  constructor(
    /** Stands for the client. Another client's keys and tokens may be of another cluster. */
    private readonly owner: object,
    keys: readonly string[],
    private readonly grants: readonly Grant[],
    private readonly outer: Load | undefined,
    readonly tagPrefix: string,
  ) {
    this.own = new Map(keys.map((key) => [key, new Basis()]));
  }

  async run<R>(loader: () => Promise<R>): Promise<R> {
    this.running = true;
    runningLoads++;
    try {
      return await scopes.run({ load: this, basis: this.shared }, loader);
    } finally {
      this.running = false;
      runningLoads--;
      if (runningLoads === 0) {
        scopes.disable(); // Before Node 24, a storage that is enabled slows every promise in the process.
      }
    }
  }

  /** Whether this load, or one around it, is loading the key. */
  encloses(owner: object, key: string): boolean {
    const here = this.running && this.owner === owner && this.own.has(key);
    return here || (this.outer?.encloses(owner, key) ?? false);
  }

  /** A lock of the nearest load that has one. A batch's keys may be under different guards, so each call draws anew. */
  nearestGrant(owner: object): Grant | undefined {
    const grant = this.owner === owner ? this.grants[Math.floor(Math.random() * this.grants.length)] : undefined;
    return grant ?? this.outer?.nearestGrant(owner);
  }

  basisOf(key: string): Basis {
    const basis = this.own.get(key) ?? new Basis();
    basis.add(this.shared.tags, this.shared.proven);
    return basis;
  }
}

/** The scope of the caller. Work that a loader has left behind is outside its load once that has ended. */
export function currentScope(): Scope | undefined {
  const scope = scopes.getStore();
  return scope?.load.running ? scope : undefined;
}

export function prefixed(prefix: string, tags: readonly string[]): string[] {
  return tags.map((tag) => prefix + tag);
}

/** Makes what is being loaded carry the tags. Outside a loader it does nothing. */
export function addTags(...tags: string[]): void {
  const scope = currentScope();
  scope?.basis.add(prefixed(scope.load.tagPrefix, tags));
}

/** In the loader of a batch, gives the tags of what `work` adds and fetches to one key alone. */
export function forKey<R>(key: string, work: () => R): R {
  const load = currentScope()?.load;
  const basis = load?.own.get(key);
  return load && basis ? scopes.run({ load, basis }, work) : work();
}
