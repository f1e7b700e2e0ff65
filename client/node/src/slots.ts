/** A semaphore. */
export class Slots {
  private readonly queue = new Set<() => void>();

  constructor(private free: number) {}

  tryTake(): boolean {
    if (this.free < 1) {
      return false;
    }
    this.free--;
    return true;
  }

  /** Waits in line for a slot, and returns false if none came in time. */
  async take(patience: number): Promise<boolean> {
    if (this.tryTake()) {
      return true;
    }
    return new Promise((resolve) => {
      const leave = (taken: boolean): void => {
        clearTimeout(timer);
        this.queue.delete(admit);
        resolve(taken);
      };
      const admit = (): void => leave(true);
      const timer = setTimeout(leave, patience, false);
      this.queue.add(admit);
    });
  }

  release(): void {
    const [admitNext] = this.queue;
    if (admitNext) {
      admitNext();
    } else {
      this.free++;
    }
  }
}
