import { setTimeout as sleep } from "node:timers/promises";
import { TimeoutError } from "./errors.js";
import type { Loader, Outcomes } from "./loader.js";
import { moment, type Outcome, type Request } from "./request.js";
import type { Answer, Grant, Question, Server } from "./server.js";

const shortestPause = 20;
const longestPause = 200;

/** The answers to one question, and the {@link moment} at which it was asked. */
interface Round {
  asOf: number;
  answers: Promise<Answer>[];
}

/** The loop of one call: it asks, loads and waits until each key has an outcome. */
export class Fetching<T> {
  private readonly outcomes: Outcomes<T> = new Map();
  private pause = 0;

  constructor(
    private readonly server: Server,
    private readonly loader: Loader,
    private readonly request: Request<T>,
    /** When the caller stops waiting for others, by `performance.now()`. */
    private readonly deadline: number,
  ) {}

  /** `run` for one key. Most calls find a fresh value, and are spared the cost of the loop. */
  async runOne(key: string): Promise<Outcome<T>> {
    const round = this.ask([key]);
    const answer = await round.answers[0];
    if (answer?.status === "HIT" && answer.stored) {
      try {
        return found(answer, await this.request.codec.decode(answer.stored), round.asOf);
      } catch {
        // The loop deals with a value that cannot be decoded.
      }
    }
    const outcomes = await this.run([key], round);
    return outcomes.get(key) as Outcome<T>;
  }

  /** `asked` is the first round, if its question has been sent already. */
  async run(keys: string[], asked?: Round): Promise<Outcomes<T>> {
    for (let open = keys; open.length > 0; open = open.filter((key) => !this.outcomes.has(key))) {
      const round = asked ?? this.ask(open);
      asked = undefined;
      const answers = await Promise.all(round.answers);
      // What was granted is filled before any wait. Else two batches could each hold what the other needs.
      await this.act(answers, round.asOf);
      if (this.outcomes.size < keys.length) {
        if ([...this.outcomes.values()].some((outcome) => outcome.failure)) {
          break;
        }
        await this.makeProgress(answers);
      }
    }
    return this.outcomes;
  }

  private ask(keys: string[]): Round {
    if (performance.now() > this.deadline) {
      throw new TimeoutError("the wait for a turn to load took longer than loadTimeout and lockTime together");
    }
    return { asOf: moment(), answers: this.server.ask(keys, this.question()) };
  }

  private question(): Question {
    const { fresh, outer } = this.request;
    const nested = outer !== undefined;
    return { fresh: fresh || nested, nested, inside: outer?.load.nearestGrant(this.server) };
  }

  private async act(answers: Answer[], asOf: number): Promise<void> {
    const grants: Grant[] = [];
    for (const answer of answers) {
      const { key, status, stored, token, tags, error } = answer;
      if (stored !== undefined) {
        try {
          this.outcomes.set(key, found(answer, await this.request.codec.decode(stored), asOf));
        } catch {
          await this.discard(answer, stored);
          continue;
        }
      } else if (status === "ABSENT") {
        this.outcomes.set(key, { tags, proven: true, asOf });
      } else if (error) {
        this.outcomes.set(key, { failure: { own: error, others: error }, proven: true, asOf });
      }
      if (token !== undefined) {
        grants.push({ key, token });
      }
    }
    if (grants.length > 0) {
      await this.load(grants);
    }
  }

  /** Deletes a value that cannot be decoded, unless another caller has replaced it. So a herd still loads once. */
  private async discard(answer: Answer, stored: Buffer): Promise<void> {
    const { key, token } = answer;
    await this.server.unlock(token === undefined ? [] : [{ key, token }]);
    await this.server.send("DELIFEQ", key, [stored]).catch(() => {
      answer.status = "UNREACHABLE";
    });
  }

  /** Keys that only need a refresh ride along with those that are missing, or go to the background if none is. */
  private async load(grants: Grant[]): Promise<void> {
    if (grants.every(({ key }) => this.outcomes.has(key))) {
      return this.loader.refresh(this.request, grants);
    }
    this.keep(await this.loader.locked(this.request, grants));
  }

  private async makeProgress(answers: Answer[]): Promise<void> {
    const unreachable = answers.filter(({ status }) => status === "UNREACHABLE").map(({ key }) => key);
    const busy = answers.find(({ status }) => status === "RETRY");
    if (unreachable.length > 0) {
      // A caller who gets no place asks the server again, so the queue drains as soon as that is back.
      this.keep(await this.loader.unlocked(this.request, unreachable, this.nextPause()));
    } else if (busy) {
      await this.wait(busy.key);
    }
  }

  private async wait(key: string): Promise<void> {
    const began = performance.now();
    const asOf = moment();
    const answer = await this.server.wait(key, this.question());
    await this.act([answer], asOf);
    const rest = this.nextPause() - (performance.now() - began);
    if (answer.status === "RETRY" && rest > 0) {
      await sleep(rest);
    }
  }

  /** Grows, less a random share that spreads a herd out. */
  private nextPause(): number {
    this.pause = Math.min(Math.max(2 * this.pause, shortestPause), longestPause);
    return this.pause * (1 - Math.random() / 4);
  }

  private keep(outcomes: Outcomes<T> | undefined): void {
    outcomes?.forEach((outcome, key) => this.outcomes.set(key, outcome));
  }
}

function found<T>({ status, stored, tags }: Answer, value: T, asOf: number): Outcome<T> {
  return { value, stored, tags, stale: status !== "HIT", proven: true, asOf };
}
