package interop;

import static interop.Main.eventually;
import static interop.Main.expect;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RBatch;
import org.redisson.api.RBlockingQueue;
import org.redisson.api.RBloomFilter;
import org.redisson.api.RLocalCachedMap;
import org.redisson.api.RLock;
import org.redisson.api.RMapCache;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RSemaphore;
import org.redisson.api.RTransaction;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.api.TransactionOptions;
import org.redisson.api.options.LocalCachedMapOptions;
import org.redisson.api.redisnode.RedisNode;
import org.redisson.api.redisnode.RedisNodes;
import org.redisson.config.Config;
import org.redisson.config.SentinelServersConfig;

/** Redisson, whose objects are mostly Lua scripts. */
final class RedissonLibrary implements Main.Library {
    private static final long OTHER_THREAD = -7;

    private RedissonClient viaSentinel;

    private static String address(int port) {
        return "redis://" + Main.HOST + ":" + port;
    }

    private static Config config() {
        return new Config().setNettyThreads(2).setThreads(2);
    }

    @Override
    public void checkCommands(int port) throws InterruptedException {
        Config config = config();
        config.useSingleServer().setAddress(address(port)).setConnectionMinimumIdleSize(2);
        RedissonClient redisson = Redisson.create(config);
        for (RLock lock : List.of(redisson.getLock("lock"), redisson.getFairLock("fair"), redisson.getFencedLock("fenced"),
                redisson.getReadWriteLock("shared").writeLock())) {
            checkHandOver(lock);
        }
        checkLimits(redisson);
        checkMaps(redisson);
        checkMessages(redisson);
        checkWrites(redisson);
        redisson.shutdown(0, 1, TimeUnit.SECONDS);
    }

    private static void checkHandOver(RLock lock) {
        lock.lock();
        expect(false, lock.tryLockAsync(OTHER_THREAD).toCompletableFuture().join());
        CompletableFuture<Void> waiter = lock.lockAsync(OTHER_THREAD).toCompletableFuture();
        lock.unlock();
        waiter.join();
        lock.unlockAsync(OTHER_THREAD).toCompletableFuture().join();
        expect(false, lock.isLocked());
    }

    private static void checkLimits(RedissonClient redisson) {
        RSemaphore semaphore = redisson.getSemaphore("semaphore");
        semaphore.trySetPermits(1);
        expect(List.of(true, false), List.of(semaphore.tryAcquire(), semaphore.tryAcquire()));

        RRateLimiter limiter = redisson.getRateLimiter("limiter");
        limiter.trySetRate(RateType.OVERALL, 2, Duration.ofHours(1));
        expect(List.of(true, true, false), List.of(limiter.tryAcquire(), limiter.tryAcquire(), limiter.tryAcquire()));

        RBloomFilter<String> filter = redisson.getBloomFilter("filter");
        filter.tryInit(1000, 0.001);
        filter.add("a");
        expect(List.of(true, false), List.of(filter.contains("a"), filter.contains("b")));
    }

    private static void checkMaps(RedissonClient redisson) throws InterruptedException {
        RMapCache<String, String> cache = redisson.getMapCache("cache");
        cache.setMaxSize(10);
        cache.put("long", "kept", 1, TimeUnit.HOURS, 1, TimeUnit.HOURS);
        cache.put("short", "dropped", 50, TimeUnit.MILLISECONDS);
        eventually("an entry to expire", () -> cache.get("short") == null);
        expect(Map.of("long", "kept"), cache.readAllMap());

        RLocalCachedMap<String, String> writer = redisson.getLocalCachedMap(LocalCachedMapOptions.name("local"));
        RLocalCachedMap<String, String> reader = redisson.getLocalCachedMap(LocalCachedMapOptions.name("local"));
        writer.put("key", "old");
        expect("old", reader.get("key"));
        writer.put("key", "new");
        eventually("a local copy to be invalidated", () -> "new".equals(reader.get("key")));
    }

    private static void checkMessages(RedissonClient redisson) throws InterruptedException {
        List<String> heard = new CopyOnWriteArrayList<>();
        redisson.getTopic("topic").addListener(String.class, (channel, message) -> heard.add(message));
        redisson.getTopic("topic").publish("hello");
        eventually("a message", () -> heard.contains("hello"));

        RBlockingQueue<String> queue = redisson.getBlockingQueue("queue");
        CompletableFuture<String> taken = queue.takeAsync().toCompletableFuture();
        queue.add("job");
        expect("job", taken.join());
    }

    private static void checkWrites(RedissonClient redisson) {
        RBatch batch = redisson.createBatch();
        batch.getAtomicLong("batched").incrementAndGetAsync();
        batch.getScoredSortedSet("scores").addAsync(1.5, "a");
        expect(List.of(1L, true), batch.execute().getResponses());

        RTransaction transaction = redisson.createTransaction(TransactionOptions.defaults());
        transaction.getMap("accounts").put("a", 1);
        transaction.commit();
        expect(1, redisson.getMap("accounts").get("a"));
    }

    @Override
    public void connectThroughSentinels(List<Integer> ports) {
        Config config = config();
        SentinelServersConfig sentinels = config.useSentinelServers()
                .setMasterName(Main.MASTER)
                .setMasterConnectionMinimumIdleSize(2)
                .setSlaveConnectionMinimumIdleSize(2);
        ports.forEach(port -> sentinels.addSentinelAddress(address(port)));
        viaSentinel = Redisson.create(config);
        viaSentinel.getLock("held").lock();
    }

    @Override
    public String leader() {
        return viaSentinel.getRedisNodes(RedisNodes.SENTINEL_MASTER_SLAVE).getMaster().info(RedisNode.InfoSection.SERVER).get("tcp_port");
    }

    @Override
    public long increment() {
        return viaSentinel.getAtomicLong("redisson:failover").incrementAndGet();
    }

    @Override
    public void checkAfterFailover() {
        RLock held = viaSentinel.getLock("held");
        expect(true, held.isHeldByCurrentThread());
        held.unlock();
        checkHandOver(held);
    }
}
