package io.github.corralcache.core;

import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Holds changes back until the caller's transaction has committed, for a transaction-aware cache manager. */
public final class Commits {
    /**
     * How long other callers wait for a transaction to commit what it has loaded. They may hold what it needs next, so
     * the wait must be short. Its token still fills later, and is still fenced.
     */
    private static final Duration GRACE = Duration.ofSeconds(1);
    private static final ThreadLocal<Set<Key>> PENDING = ThreadLocal.withInitial(HashSet::new);

    private Commits() {
    }

    /** Tells whether this thread's transaction holds the key's lock, so that to wait for it would be in vain. */
    static boolean isPending(Key key) {
        return TransactionSynchronizationManager.isSynchronizationActive() && PENDING.get().contains(key);
    }

    /** Fills after the commit, or at once outside a transaction. After a rollback nothing is stored. */
    public static void fill(Load load, Map<Key, Entry> entries) {
        if (!TransactionSynchronizationManager.isSynchronizationActive()) {
            load.fill(entries);
        } else if (load.letLapse(GRACE)) {
            PENDING.get().addAll(load.keys());
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void afterCompletion(int status) {
                    PENDING.get().removeAll(load.keys());
                    load.fill(status == STATUS_COMMITTED ? entries : Map.of());
                }
            });
        } else {
            load.release();
        }
    }

    /** Runs a change after the commit, or at once outside a transaction. It also runs if the outcome is unknown. */
    public static void run(Runnable change) {
        if (!TransactionSynchronizationManager.isSynchronizationActive()) {
            change.run();
            return;
        }
        TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
            private boolean ran;

            @Override
            public void afterCommit() {
                ran = true;
                change.run();
            }

            /** Spring does not call afterCommit for what is registered from another afterCommit. */
            @Override
            public void afterCompletion(int status) {
                if (!ran && status != STATUS_ROLLED_BACK) {
                    change.run();
                }
            }
        });
    }
}
