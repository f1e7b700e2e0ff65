<?php

// Laravel's cache, tags, locks and limiters, on phpredis and on Predis.

declare(strict_types=1);

use Illuminate\Cache\RedisStore;
use Illuminate\Cache\Repository;
use Illuminate\Redis\RedisManager;

require 'Illuminate/Cache/autoload.php';
require 'Illuminate/Redis/autoload.php';
require 'Predis/autoload.php';

foreach (['phpredis', 'predis'] as $driver) {
    $server = ['host' => '127.0.0.1', 'port' => (int) $argv[1], 'database' => 1];
    $redis = new RedisManager(null, $driver, ['default' => $server]);
    $cache = new Repository(new RedisStore($redis, 'app'));

    assert($cache->remember('row', 600, fn (): array => ['id' => 1]) === ['id' => 1]);
    assert(!$cache->add('row', 'other', 600) && $cache->add('new', 'first', 600));
    assert($cache->putMany(['a' => 1, 'b' => 'two'], 600) && $cache->increment('a', 2) === 3);
    assert($cache->many(['b', 'none']) === ['b' => 'two', 'none' => null]);

    $cache->tags(['users'])->put('ann', 'row', 600);
    assert($cache->tags(['users'])->get('ann') === 'row');
    $cache->tags(['users'])->flush();
    assert($cache->tags(['users'])->get('ann') === null);

    $lock = $cache->lock('job', 600);
    assert($lock->get() && !$cache->lock('job', 600)->get());
    assert($lock->release() && $cache->lock('job', 600)->get());

    $yes = fn (): bool => true;
    $no = fn (): bool => false;
    $throttled = fn (): bool => $redis->throttle('api')->allow(2)->every(600)->block(0)->then($yes, $no);
    assert([$throttled(), $throttled(), $throttled()] === [true, true, false]);
    $funnel = fn (callable $work): bool => $redis->funnel('one')->limit(1)->block(0)->then($work, $no);
    assert($funnel(fn (): bool => !$funnel($yes)) && $funnel($yes));

    assert($cache->clear() && $cache->get('row') === null);
}
echo "passed\n";
