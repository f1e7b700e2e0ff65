<?php

declare(strict_types=1);

namespace Corral\Laravel;

use Corral\Client;
use Corral\Connection\Wire;
use Corral\Exception\Refused;
use Corral\Exception\Unreachable;
use Corral\Options;
use Illuminate\Cache\RedisStore;
use Illuminate\Redis\Connections\Connection;

/** Laravel's RedisStore, on a connection that has timeouts and follows the leader. */
class CorralStore extends RedisStore
{
    /** @param list<class-string>|bool|null $allowedClasses is used from Laravel 12 on */
    public function __construct(
        protected readonly Connections $connections,
        ?string $prefix,
        string $connection,
        protected readonly array|bool|null $allowedClasses = null,
    ) {
        parent::__construct($connections->manager, $prefix ?? '', $connection, $allowedClasses);
    }

    public function get($key): mixed
    {
        return $this->onLeader(fn () => parent::get($key));
    }

    public function many(array $keys): array
    {
        return $this->onLeader(fn () => parent::many($keys));
    }

    public function put($key, $value, $seconds): bool
    {
        return $this->onLeader(fn () => parent::put($key, $value, $seconds));
    }

    public function putMany(array $values, $seconds): bool
    {
        return $this->onLeader(fn () => parent::putMany($values, $seconds));
    }

    public function forever($key, $value): bool
    {
        return $this->onLeader(fn () => parent::forever($key, $value));
    }

    public function add($key, $value, $seconds): bool
    {
        return $this->onLeader(fn () => parent::add($key, $value, $seconds), repeatable: false);
    }

    public function increment($key, $value = 1): int|bool
    {
        return $this->onLeader(fn () => parent::increment($key, $value), repeatable: false);
    }

    public function decrement($key, $value = 1): int|bool
    {
        return $this->onLeader(fn () => parent::decrement($key, $value), repeatable: false);
    }

    public function forget($key): bool
    {
        return $this->onLeader(fn () => parent::forget($key));
    }

    public function flush(): bool
    {
        return $this->onLeader(fn () => parent::flush());
    }

    public function tags($names): CorralTaggedCache
    {
        $names = array_values(is_array($names) ? $names : func_get_args());
        $store = new TaggedStore($this, $names);
        return new CorralTaggedCache($store, new CorralTagSet($store, $names));
    }

    public function connection(): Connection
    {
        return $this->client()->link->wire()->owner;
    }

    public function lockConnection(): Connection
    {
        $name = $this->lockConnection ?? $this->connectionName();
        if (!$this->connections->has($name)) {
            return parent::lockConnection();
        }
        // Laravel's locks use the connection by themselves, so one that has died is replaced first.
        return $this->connections->client($name)->link->run(function (Wire $wire): Connection {
            $wire->send(['PING']);
            return $wire->owner;
        });
    }

    /** @internal */
    public function client(): Client
    {
        return $this->connections->client($this->connectionName());
    }

    /** @internal */
    public function options(): Options
    {
        return $this->connections->options;
    }

    /**
     * @internal
     * @param array<string|int|\Stringable> $names
     * @return list<string> the tags with the keys' prefix, which keeps applications apart
     */
    public function prefixTags(array $names): array
    {
        return array_map(fn ($name): string => $this->prefix . $name, array_values($names));
    }

    /**
     * @internal
     * @return string the bytes that put() would store
     */
    public function encode(mixed $value): string
    {
        $wire = $this->client()->link->wire();
        return $wire->pack(
            method_exists($this, 'connectionAwareSerialize')
                ? $this->connectionAwareSerialize($value, $wire->owner)
                : $this->serialize($value)
        );
    }

    /**
     * Returns what get() would, but throws where that gives null, false or a broken object for bad bytes.
     *
     * @internal
     */
    public function decode(string $bytes, Client $client): mixed
    {
        $wire = $client->link->wire();
        $previous = ini_set('unserialize_callback_func', self::class . '::refuseMissingClass');
        try {
            $unpacked = @$wire->unpack($bytes);
            $value = method_exists($this, 'connectionAwareUnserialize')
                ? @$this->connectionAwareUnserialize($unpacked, $wire->owner)
                : @$this->unserialize($unpacked);
        } finally {
            ini_set('unserialize_callback_func', (string) $previous);
        }
        if ($value === null || ($value === false && $unpacked !== false && $unpacked !== 'b:0;')) {
            throw new \UnexpectedValueException('The cached bytes hold no value.');
        }
        return $value;
    }

    /** @internal */
    public static function refuseMissingClass(string $class): never
    {
        throw new \UnexpectedValueException("The cached value is of the class $class, which is gone.");
    }

    /**
     * Runs a method of RedisStore. If that fails for good, the client's exception is thrown as it was.
     *
     * @template T
     * @param \Closure(Wire): T $work
     * @return T
     */
    protected function onLeader(\Closure $work, bool $repeatable = true): mixed
    {
        try {
            return $this->client()->link->run($work, $repeatable);
        } catch (Refused | Unreachable $error) {
            throw $error->getPrevious() ?? $error;
        }
    }

    private function connectionName(): string
    {
        return $this->connection ?: 'default';
    }
}
