<?php

// Symfony's RedisAdapter. On the command line it takes no file locks, so each caller
// acts as if it had a machine of its own.

declare(strict_types=1);

use Symfony\Component\Cache\Adapter\RedisAdapter;
use Symfony\Contracts\Cache\ItemInterface;

require 'Symfony/Component/Cache/autoload.php';
require __DIR__ . '/callers.php';

$open = fn (int $port) => new RedisAdapter(RedisAdapter::createConnection("redis://127.0.0.1:$port"), 'app');
$fetch = fn (RedisAdapter $cache, string $key, int $ttl, Closure $query): string => $cache->get(
    $key,
    function (ItemInterface $item) use ($ttl, $query): string {
        $row = $query();
        $item->expiresAfter($ttl); // It counts from now, and a ttl under a second is not stored.
        return $row;
    }
);
runCallers((int) $argv[1], (int) $argv[2], $open, $fetch);
