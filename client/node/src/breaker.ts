const failuresToOpen = 5;
const probeInterval = 1000;

/** Opens after five failures in a row, and then lets one probe through each second. */
export class Breaker {
  private failures = 0;
  private nextProbe = 0;

  get open(): boolean {
    return this.failures >= failuresToOpen;
  }

  allows(): boolean {
    if (!this.open) {
      return true;
    }
    const now = performance.now();
    if (now < this.nextProbe) {
      return false;
    }
    this.nextProbe = now + probeInterval;
    return true;
  }

  succeeded(): void {
    this.failures = 0;
  }

  failed(): void {
    this.failures++;
    if (this.failures === failuresToOpen) {
      this.nextProbe = performance.now() + probeInterval;
    }
  }
}
