<?php

declare(strict_types=1);

require 'fetch.php';

[, $port, $origin, $key, $timeout] = $argv;
$redis = new Redis();
$redis->connect('127.0.0.1', (int) $port);
if (getenv('TENANT')) {
    $redis->setOption(Redis::OPT_PREFIX, getenv('TENANT') . ':');
}

$load = function (float $seconds) use ($origin): ?string {
    $context = stream_context_create(['http' => ['timeout' => $seconds, 'ignore_errors' => true]]);
    $body = @file_get_contents($origin, false, $context);
    return match (explode(' ', $http_response_header[0] ?? 'HTTP timeout')[1]) {
        '200' => $body,
        '404' => null,
        default => throw new RuntimeException('the origin failed'),
    };
};

try {
    $value = fetch($redis, $key, 600, $load, (float) $timeout);
    echo $value === null ? 'absent' : 'value ' . bin2hex($value), "\n";
} catch (Exception $error) {
    echo 'error ', $error->getMessage(), "\n";
}
