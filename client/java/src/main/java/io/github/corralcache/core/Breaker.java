package io.github.corralcache.core;

import java.time.Duration;

/** Opens after five failures in a row, and then lets one probe through each second. */
final class Breaker {
    private static final int THRESHOLD = 5;
    private static final Duration PROBE_INTERVAL = Duration.ofSeconds(1);

    private volatile int failures;
    private long nextProbe;

    boolean allows() {
        return failures < THRESHOLD || takeProbe();
    }

    private synchronized boolean takeProbe() {
        if (System.nanoTime() - nextProbe < 0) {
            return false;
        }
        nextProbe = System.nanoTime() + PROBE_INTERVAL.toNanos();
        return true;
    }

    /** Returns true if this ends a run of failures. */
    boolean succeed() {
        if (failures == 0) {
            return false;
        }
        failures = 0;
        return true;
    }

    /** Returns true if this begins a run of failures. */
    synchronized boolean fail() {
        boolean first = failures == 0;
        failures = Math.min(failures + 1, THRESHOLD);
        nextProbe = System.nanoTime() + PROBE_INTERVAL.toNanos();
        return first;
    }
}
