<?php

declare(strict_types=1);

namespace Corral\Laravel;

use Corral\Connection\Wire;

/**
 * The store behind Cache::tags(). Whatever it writes carries the tags at the server.
 *
 * @internal
 */
final class TaggedStore extends CorralStore
{
    private const ADD = <<<'LUA'
        if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
        redis.call('SETLOGICAL', KEYS[1], unpack(ARGV))
        return 1
        LUA;

    /** INCRBY keeps a key's tags, but would make a missing key without them. Lua would round the number. */
    private const INCREMENT = <<<'LUA'
        if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('SETLOGICAL', KEYS[1], unpack(ARGV, 2)) end
        redis.call('INCRBY', KEYS[1], ARGV[1])
        return redis.call('GET', KEYS[1])
        LUA;

    /** @var list<string> with the store's prefix */
    public readonly array $tags;

    /** @param list<string|int|\Stringable> $names */
    public function __construct(CorralStore $plain, array $names)
    {
        parent::__construct($plain->connections, '', $plain->connection ?? '', $plain->allowedClasses);
        $this->prefix = $plain->prefix;
        $this->lockConnection = $plain->lockConnection;
        $this->tags = $this->prefixTags($names);
    }

    public function put($key, $value, $seconds): bool
    {
        $ttl = max(1, $seconds);
        $this->onLeader(fn () => $this->client()->server->put(
            $this->prefix . $key,
            $this->encode($value),
            $ttl,
            $this->tags,
        ));
        return true;
    }

    public function forever($key, $value): bool
    {
        return $this->put($key, $value, INF);
    }

    public function add($key, $value, $seconds): bool
    {
        return $this->evaluate(self::ADD, $key, [], $this->encode($value), max(1, $seconds)) === 1;
    }

    public function increment($key, $value = 1): int
    {
        return (int) $this->evaluate(self::INCREMENT, $key, [(string) $value], '0', INF);
    }

    public function decrement($key, $value = 1): int
    {
        return $this->increment($key, -$value);
    }

    /** @param list<string> $first the script's arguments before those for SETLOGICAL */
    private function evaluate(string $script, string $key, array $first, string $bytes, float $ttl): mixed
    {
        $server = $this->client()->server;
        $send = fn (Wire $wire): mixed => $wire->send([
            'EVAL', $script, '1', $server->prefixed($this->prefix . $key),
            ...$first,
            ...$server->putArguments($bytes, $ttl, $this->tags),
        ]);
        return $this->onLeader($send, repeatable: false);
    }
}
