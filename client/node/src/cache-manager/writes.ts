import { moment } from "../request.js";

/** The writes through one cache. An answer that one of them may have overtaken must stay out of the nearer stores. */
export class Writes {
  private running = 0;
  private lastEnded = 0;

  /** Returns `write` with its calls recorded. */
  recorded<A extends unknown[], R>(write: (...args: A) => Promise<R>): (...args: A) => Promise<R> {
    return async (...args) => {
      this.running++;
      try {
        return await write(...args);
      } finally {
        this.running--;
        this.lastEnded = moment();
      }
    };
  }

  anySince(asOf: number): boolean {
    return this.running > 0 || this.lastEnded > asOf;
  }
}
