package app;

import io.github.corralcache.Corral;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionTemplate;

/** Carries out requests. */
record Operations(Rows rows, ObjectProvider<ReactiveRows> reactive, CacheManager manager, ObjectProvider<Corral> corral) {
    Map<String, Object> run(Request request) {
        switch (request.op()) {
            case "fetch":
                String value = request.extra().transaction() == null ? fetch(request) : fetchInTransaction(request);
                return Map.of("values", Collections.singletonMap(request.key(), value));
            case "fetch_many":
                return Map.of("values", corral.getObject().<String, String>getAll(
                        Rows.CACHE, request.keys(), keys -> rows.load(keys, request)));
            case "time":
                return Map.of("seconds", time(request));
            case "delete":
                rows.evict(request.key());
                return Map.of();
            case "delete_all":
                rows.evictAll();
                return Map.of();
            case "delete_tags":
                corral.getObject().evictTags(request.tags().toArray(String[]::new));
                return Map.of();
            case "invalidate":
                corral.getObject().invalidate(Rows.CACHE, request.key());
                return Map.of();
            case "invalidate_tags":
                corral.getObject().invalidateTags(request.tags().toArray(String[]::new));
                return Map.of();
            default:
                throw new IllegalArgumentException(request.op());
        }
    }

    private String fetch(Request request) {
        String key = request.key();
        return switch (request.lock() ? "sync" : request.extra().method()) {
            case "plain" -> rows.plain(key, request);
            case "sync" -> rows.sync(key, request);
            case "unless" -> rows.unless(key, request);
            case "optional" -> rows.optional(key, request).orElse(null);
            case "twoCaches" -> rows.twoCaches(key, request);
            case "layered" -> rows.layered(key, request);
            case "unserializable" -> (String) ((Iterator<?>) rows.unserializable(key, request)).next();
            case "future" -> rows.future(key, request).join();
            case "syncFuture" -> rows.syncFuture(key, request).join();
            case "put" -> rows.put(key, request);
            case "get" -> cache().get(key, String.class);
            case "callable" -> cache().get(key, () -> rows.load(key, request));
            default -> reactive.getObject().fetch(request);
        };
    }

    private Cache cache() {
        return manager.getCache(Rows.CACHE);
    }

    private String fetchInTransaction(Request request) {
        return new TransactionTemplate(new EmptyTransactions()).execute(transaction -> {
            if ("rollback".equals(request.extra().transaction())) {
                transaction.setRollbackOnly();
            }
            return fetch(request) + fetch(request);
        });
    }

    private double time(Request request) {
        fetch(request);
        long start = System.nanoTime();
        for (int i = 0; i < request.count(); i++) {
            fetch(request);
        }
        return (System.nanoTime() - start) / 1e9;
    }

    /** Transactions on no resource, which still call their synchronizations. */
    private static final class EmptyTransactions extends AbstractPlatformTransactionManager {
        private static final long serialVersionUID = 1L;

        @Override
        protected Object doGetTransaction() {
            return this;
        }

        @Override
        protected void doBegin(Object transaction, TransactionDefinition definition) {
        }

        @Override
        protected void doCommit(DefaultTransactionStatus status) {
        }

        @Override
        protected void doRollback(DefaultTransactionStatus status) {
        }
    }
}
