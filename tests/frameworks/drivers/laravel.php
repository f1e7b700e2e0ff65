<?php

// Laravel's remember, on phpredis, with the prefixes of a new application.

declare(strict_types=1);

use Illuminate\Cache\RedisStore;
use Illuminate\Cache\Repository;
use Illuminate\Redis\RedisManager;

require 'Illuminate/Cache/autoload.php';
require 'Illuminate/Redis/autoload.php';
require __DIR__ . '/callers.php';

$open = function (int $port): Repository {
    $config = ['options' => ['prefix' => 'laravel_database_'], 'default' => ['host' => '127.0.0.1', 'port' => $port]];
    return new Repository(new RedisStore(new RedisManager(null, 'phpredis', $config), 'laravel_cache'));
};
$fetch = fn (Repository $cache, string $key, int $ttl, Closure $query): string => $cache->remember($key, $ttl, $query);
runCallers((int) $argv[1], (int) $argv[2], $open, $fetch);
