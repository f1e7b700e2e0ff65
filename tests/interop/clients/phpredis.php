<?php

// phpredis, and PHP's sessions on it with locking.

declare(strict_types=1);

$port = (int) $argv[1];
$redis = new Redis();
$redis->connect('127.0.0.1', $port);
assert($redis->multi()->set('k', 'v', ['nx', 'ex' => 600])->hMSet('h', ['a' => 1])->exec() === [true, true]);
assert($redis->pipeline()->get('k')->get('none')->hGetAll('h')->exec() === ['v', false, ['a' => '1']]);
assert($redis->zAdd('z', 1.5, 'm') === 1 && $redis->zRange('z', 0, -1, true) === ['m' => 1.5]);
assert($redis->eval('return {KEYS[1], ARGV[1]}', ['k', 'a'], 1) === ['k', 'a']);

$keys = [];
$cursor = null;
while (($page = $redis->scan($cursor, '*', 1)) !== false) {
    array_push($keys, ...$page);
}
sort($keys);
assert($keys === ['h', 'k', 'z']);

ini_set('session.save_handler', 'redis');
ini_set('session.save_path', "tcp://127.0.0.1:$port");
ini_set('redis.session.locking_enabled', '1');
session_id('abc');
session_start();
$_SESSION['user'] = 7;
assert($redis->exists('PHPREDIS_SESSION:abc_LOCK') === 1);
session_write_close();
assert($redis->exists('PHPREDIS_SESSION:abc_LOCK') === 0);
assert($redis->get('PHPREDIS_SESSION:abc') === 'user|i:7;');
echo "passed\n";
