<?php

// The callers of the PHP drivers. See driver_test.go for the protocol.

declare(strict_types=1);

// Forks a process for each caller, as PHP-FPM does. $open takes a port, and returns a
// cache that has delete().
function runCallers(int $testPort, int $callers, callable $open, callable $fetch): void
{
    for ($i = 1; $i < $callers; $i++) {
        if (pcntl_fork() === 0) {
            break;
        }
    }
    $test = stream_socket_client("tcp://127.0.0.1:$testPort");
    $query = function () use ($test): string {
        fwrite($test, "query\n");
        return trim(fgets($test));
    };
    $caches = [];
    while ($line = fgets($test)) {
        [$verb, $port, $pool, $key, $ttl] = explode(' ', trim($line));
        $cache = $caches["$port $pool"] ??= $open((int) $port);
        $value = $verb === 'fetch' ? $fetch($cache, $key, (int) $ttl, $query) : $cache->delete($key);
        fwrite($test, "done $value\n");
    }
}
