<?php

declare(strict_types=1);

/**
 * Returns the key's value, or null if it has no row.
 *
 * @param callable(float): ?string $load is given the seconds that it may take
 */
function fetch(Redis $redis, string $key, float $ttl, callable $load, float $timeout = 10): ?string
{
    $call = function (string $command, string ...$args) use ($redis, $key): mixed {
        // rawCommand neither adds OPT_PREFIX nor throws on every error.
        $reply = $redis->rawCommand($command, $redis->_prefix($key), ...$args);
        return $reply === false ? throw new RedisException((string) $redis->getLastError()) : $reply;
    };
    [$deadline, $id] = [hrtime(true) + $timeout * 1e9, bin2hex(random_bytes(16))];
    for ($pause = 20_000; hrtime(true) < $deadline; $pause = min(2 * $pause, 200_000)) {
        // WAIT is safe: this request has the connection to itself.
        [$status, $value, $token] = $call('GETORLOCK', 'LOCK', '3s', 'ID', $id, 'WAIT', '500ms');
        if ($status === 'RETRY') {
            usleep($pause);
            continue;
        }
        if ($status !== 'LOAD' && $status !== 'REFRESH') {
            return $status === 'ABSENT' ? null : $value; // HIT or STALE
        }
        try {
            $value = $load(3.0);
        } catch (Throwable $error) {
            $call('UNLOCK', $token, 'FAILED', $error->getMessage());
            return $status === 'REFRESH' ? $value : throw $error;
        }
        $value === null ? $call('FILLABSENT', $token) : $call('FILL', $token, $value, (string) $ttl);
        return $value;
    }
    throw new RuntimeException("gave up waiting for $key");
}
