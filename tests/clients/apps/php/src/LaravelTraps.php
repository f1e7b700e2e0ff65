<?php

declare(strict_types=1);

namespace App;

use Corral\Exception\Cycle;
use Corral\Unfinished;
use Illuminate\Cache\Events\CacheEvent;
use Illuminate\Cache\Repository;
use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Redis;

final class LaravelTraps extends Traps
{
    private readonly Repository $corral;
    private readonly Repository $redis;

    public function __construct()
    {
        $this->corral = self::store('defaults', ['driver' => 'corral']);
        $this->redis = Cache::store('redis');
    }

    protected function testBothStoresReadEachOthersValues(): void
    {
        $this->expectSharedValues($this->corral, $this->redis);
    }

    protected function testTheClientsSerializerAndDatabaseAreKept(): void
    {
        $options = ['serializer' => \Redis::SERIALIZER_IGBINARY, 'compression' => \Redis::COMPRESSION_LZF];
        config(['database.redis.packed' => config('database.redis.default') + ['database' => 3] + compact('options')]);
        $usual = app('redis');
        app()->forgetInstance('redis');
        $this->expectSharedValues(
            self::store('packed_corral', ['driver' => 'corral', 'connection' => 'packed']),
            self::store('packed_redis', ['driver' => 'redis', 'connection' => 'packed']),
        );
        app()->instance('redis', $usual);
    }

    protected function testAPrefixThatIsSetForATenantIsFollowed(): void
    {
        $client = Redis::connection()->client();
        $enter = fn (string $prefix) => $client instanceof \Redis
            ? $client->setOption(\Redis::OPT_PREFIX, $prefix)
            : $client->getOptions()->prefix->setPrefix($prefix);
        $read = fn (string $row): string => $this->corral->tags('t')->remember('tenant', 60, $this->gives($row));
        self::expect('ours', $read('ours'));
        $enter('tenant:');
        self::expect('theirs', $read('theirs'));
        $this->corral->tags('t')->flush();
        $enter('laravel_database_');
        self::expect('ours', $read('lost'));
    }

    protected function testNullIsNotRememberedByDefault(): void
    {
        self::expect(null, $this->corral->remember('null', 60, $this->gives(null)));
        usleep(5000); // The marker that answers the waiters lives for a millisecond.
        self::expect('row', $this->corral->remember('null', 60, $this->gives('row')));
        $this->redis->put('null', null, 60);
        self::expect('again', $this->corral->remember('null', 60, $this->gives('again')));
    }

    protected function testEveryKindOfTtl(): void
    {
        $ttls = [100, now()->addSeconds(100), new \DateInterval('PT100S'), fn (): int => 100];
        foreach ($ttls as $i => $ttl) {
            $this->corral->remember("ttl$i", $ttl, $this->gives('v'));
            self::expect(true, in_array(Redis::ttl("laravel_cache:ttl$i"), range(50, 100), true));
        }
        $this->corral->rememberForever('forever', $this->gives('v'));
        self::expect(-1, Redis::ttl('laravel_cache:forever'));
        $this->corral->remember('decade', 10 * 365 * 86400, $this->gives('v'));
        self::expect('v', $this->redis->get('decade'));
        self::expect('v', $this->corral->remember('never', 0, $this->gives('v')));
        self::expect('w', $this->corral->remember('never', -1, $this->gives('w')));
    }

    protected function testAValueOfAClassThatIsGoneIsAMiss(): void
    {
        Redis::set('laravel_cache:gone', 'a:1:{i:0;O:8:"App\\Gone":0:{}}');
        self::expect('new', $this->corral->remember('gone', 60, $this->gives('new')));
        self::expect('new', $this->redis->get('gone'));
    }

    protected function testAValueThatCannotBeSerializedIsReturned(): void
    {
        self::expect('called', $this->corral->remember('closure', 60, $this->gives(fn (): string => 'called'))());
        self::expect('MISS', self::status('closure'));
    }

    protected function testAFlushReachesEveryTaggedWrite(): void
    {
        $tagged = $this->corral->tags('people', 'artists');
        $tagged->put('put', 'a', 60);
        $tagged->forever('forever', 'b');
        $tagged->putMany(['many' => 'c'], 60);
        self::expect([true, false], [$tagged->add('add', 'd', 60), $tagged->add('add', 'e', 60)]);
        self::expect([5, 3], [$tagged->increment('count', 5), $tagged->decrement('count', 2)]);
        $tagged->remember('loaded', 60, $this->gives('f'));
        $all = ['put' => 'a', 'forever' => 'b', 'many' => 'c', 'add' => 'd', 'count' => '3', 'loaded' => 'f'];
        self::expect($all, $tagged->many(array_keys($all)));
        self::expect(null, $this->corral->get('put'));
        self::expect(null, $this->redis->tags('people', 'artists')->get('put'));

        self::expect([true, false], [$tagged->forget('put'), $tagged->has('put')]);
        self::store('other', ['driver' => 'corral', 'prefix' => 'other'])->tags('artists')->flush();
        self::expect('b', $tagged->get('forever'));
        $this->corral->tags('artists')->flush();
        self::expect([], array_filter($tagged->many(array_keys($all))));
    }

    protected function testAPageCarriesTheTagsOfAPartThatThrew(): void
    {
        $part = fn () => $this->corral->tags('absent')->remember('thrown', 60, fn () => throw new \DomainException());
        $this->corral->remember('catcher', 60, function () use ($part): string {
            self::expectThrow(\DomainException::class, $part);
            return 'empty';
        });
        self::expect('empty', $this->corral->get('catcher'));
        $this->corral->tags('absent')->flush();
        self::expect(null, $this->corral->get('catcher'));
    }

    protected function testLaravelsTaggedEntriesStartCold(): void
    {
        $this->redis->tags('cold')->put('key', 'old', 60);
        self::expect('new', $this->corral->tags('cold')->remember('key', 60, $this->gives('new')));
    }

    protected function testThePlainCallsAreLaravels(): void
    {
        $this->corral->putMany(['one' => 1, 'two' => 'b'], 60);
        self::expect(['one' => '1', 'two' => 'b'], $this->corral->many(['one', 'two']));
        self::expect([3, false], [$this->corral->increment('one', 2), $this->corral->add('one', 9, 60)]);
        self::expect(['b', null], [$this->corral->pull('two'), $this->redis->get('two')]);
        $lock = $this->corral->lock('job', 60);
        self::expect([true, false, true], [$lock->get(), $this->redis->lock('job', 60)->get(), $lock->release()]);
    }

    protected function testOnlyFlexibleDefersItsRefresh(): void
    {
        foreach (['inline', 'flexible'] as $key) {
            $this->corral->flexible($key, [60, 600], $this->gives('old'));
            Redis::executeRaw(['INVALIDATE', "laravel_database_laravel_cache:$key"]);
        }
        self::expect('new', $this->corral->remember('inline', 60, $this->gives('new')));
        self::expect('old', $this->corral->flexible('flexible', [60, 600], $this->gives('new')));
        self::expect(3, $this->loads);
        Unfinished::runRefreshes();
        self::expect('new', $this->redis->get('flexible'));
    }

    protected function testAPageDoesNotWaitForItsOwnRequestsRefresh(): void
    {
        $part = fn (string $value): string => $this->corral->flexible('part', [60, 600], $this->gives($value));
        $part('old');
        Redis::executeRaw(['INVALIDATE', 'laravel_database_laravel_cache:part']);
        self::expect('old', $part('deferred'));
        self::expect('new', $this->corral->remember('page', 60, fn (): string => $part('new')));
    }

    protected function testTwoLayersMayUseOneKey(): void
    {
        $inner = fn (): string => $this->corral->remember('layers', 60, $this->gives('v'));
        self::expect(['v', 'HIT'], [$this->corral->remember('layers', 60, $inner), self::status('layers')]);
        $endless = function () use (&$endless): mixed {
            return $this->corral->remember('endless', 60, $endless);
        };
        self::expectThrow(Cycle::class, $endless);
    }

    protected function testABatchWithAKeyOfAnotherTypeFillsTheRest(): void
    {
        Redis::sadd('laravel_cache:set', 'member');
        $batch = fn () => $this->corral->rememberMany(['7', 'set'], 60, $this->gives(['7' => 'seven']));
        self::expectThrow(\Corral\Exception\Refused::class, $batch);
        self::expect('seven', $this->redis->get('7'));
    }

    protected function testABatchWithAFailedKeyFillsTheRest(): void
    {
        $key = 'laravel_database_laravel_cache:failed';
        // Each failure doubles the pause, so the last one outlasts this test.
        for ($failures = 0; $failures < 4; usleep(20000)) {
            $token = rescue(fn () => Redis::executeRaw(['GETORLOCK', $key])[2], report: false);
            $failures += ctype_digit((string) $token) ? Redis::executeRaw(['UNLOCK', $key, $token, 'FAILED']) : 0;
        }
        $batch = fn () => $this->corral->rememberMany(['a', 'failed', 'b'], 60, $this->gives(['a' => 'A', 'b' => 'B']));
        self::expectThrow(\Corral\Exception\OriginDown::class, $batch);
        self::expect(['a' => 'A', 'b' => 'B'], $this->corral->many(['a', 'b']));
    }

    protected function testEventsAreFired(): void
    {
        $seen = [];
        Event::listen('Illuminate\Cache\Events\*', function (string $name, array $events) use (&$seen): void {
            $seen[] = array_map(fn (CacheEvent $event) => [class_basename($name), $event->key, $event->tags], $events);
        });
        $this->corral->tags('t')->remember('event', 60, $this->gives('v'));
        $this->corral->tags('t')->remember('event', 60, $this->gives('v'));
        $wanted = array_map(fn ($name): array => [[$name, 'event', ['t']]], ['CacheMissed', 'KeyWritten', 'CacheHit']);
        self::expect($wanted, $seen);
    }

    protected function testBadSettingsAreRefused(): void
    {
        foreach ([['load_timout' => 5], ['stale' => '5m'], ['max_fallbacks' => 0]] as $settings) {
            $create = fn () => self::store('bad', ['driver' => 'corral', 'corral' => $settings]);
            self::expectThrow(\InvalidArgumentException::class, $create);
        }
    }

    private function expectSharedValues(Repository $corral, Repository $redis): void
    {
        foreach (self::awkwardValues() as $i => $value) {
            $redis->put("theirs$i", $value, 60);
            self::expect($value, $corral->remember("ours$i", 60, $this->gives($value)));
            $wanted = $redis->get("theirs$i");
            self::expect($wanted, $redis->get("ours$i"));
            self::expect($wanted, $corral->remember("theirs$i", 60, $this->gives('loaded again')));
        }
        self::expect(count(self::awkwardValues()), $this->loads);
    }

    private static function store(string $name, array $config): Repository
    {
        config(["cache.stores.$name" => $config]);
        return Cache::store($name);
    }

    private static function status(string $key): string
    {
        return Redis::executeRaw(['PEEK', "laravel_database_laravel_cache:$key"])[0];
    }
}
