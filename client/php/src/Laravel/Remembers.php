<?php

declare(strict_types=1);

namespace Corral\Laravel;

use Corral\Entry;
use Corral\Load;
use Corral\Request;
use Illuminate\Cache\Events\CacheHit;
use Illuminate\Cache\Events\CacheMissed;
use Illuminate\Cache\Events\KeyWritten;

/**
 * The read-through calls of a repository, with one load for all processes.
 *
 * @property CorralStore $store
 */
trait Remembers
{
    public function remember($key, $ttl, \Closure $callback): mixed
    {
        return $this->fetchOne($key, $ttl, $callback);
    }

    public function rememberForever($key, \Closure $callback): mixed
    {
        return $this->remember($key, null, $callback);
    }

    /**
     * Keeps the value fresh for $ttl[0], and serves it until $ttl[1] while it is reloaded after the response.
     *
     * @param array{\DateTimeInterface|\DateInterval|int, \DateTimeInterface|\DateInterval|int} $ttl
     */
    public function flexible($key, $ttl, $callback, $lock = null, $alwaysDefer = false): mixed
    {
        $fresh = $this->getSeconds($ttl[0]);
        $stale = max(0, $this->getSeconds($ttl[1]) - $fresh);
        return $this->fetchOne($key, $fresh, $callback, $stale);
    }

    /**
     * As remember(), with one call of $callback for all the keys that this caller must load.
     *
     * @param list<string> $keys
     * @param \Closure(list<string>): iterable<string, mixed> $callback leaves out the keys that have no row
     * @return array<string, mixed> a value or null for each key, in order
     */
    public function rememberMany(array $keys, mixed $ttl, \Closure $callback): array
    {
        $keys = array_values(array_unique($keys));
        $values = $this->fetch($keys, $ttl, function (array $wanted) use ($callback): array {
            $found = collect($callback(array_values($wanted)));
            return array_map(fn ($key): mixed => $found->get($key), $wanted);
        });
        ksort($values);
        return array_combine($keys, $values);
    }

    /**
     * Adds tags to the value whose callback is running. Outside of one it does nothing.
     *
     * @param iterable<string> $names
     */
    public function addTags(iterable $names): void
    {
        Load::$current?->addOwnTags($this->store->prefixTags([...$names]));
    }

    /** @param ?int $stale is given only by flexible(), whose callbacks expect to be deferred */
    private function fetchOne(mixed $key, mixed $ttl, callable $callback, ?int $stale = null): mixed
    {
        $key = $key instanceof \UnitEnum ? $key->value ?? $key->name : $key;
        $client = $this->store->client();
        $bytes = $client->tryHit($this->storedKey($key), $answer);
        try {
            $value = $bytes === null ? null : $this->store->decode($bytes, $client);
        } catch (\Throwable) {
            $value = null;
        }
        if ($value === null) {
            return $this->fetch([$key], $ttl, fn (): array => [$callback()], $stale, $answer)[0];
        }
        $this->announce(CacheHit::class, $key, $value);
        return $value;
    }

    /**
     * @param list<string|int> $keys
     * @param \Closure(array<int, mixed>): array<int, mixed> $load takes keys and returns values, both by position
     * @return array<int, mixed>
     */
    private function fetch(array $keys, mixed $ttl, \Closure $load, ?int $stale = null, mixed $answer = null): array
    {
        $loaded = [];
        $loadEntries = function (array $positions) use ($keys, $ttl, $load, $stale, &$loaded): array {
            $wanted = array_intersect_key($keys, array_flip($positions));
            $loaded += $wanted;
            foreach ($wanted as $key) {
                $this->announce(CacheMissed::class, $key);
            }
            // The load gets them first, so that they reach an outer load even if the callback throws.
            Load::$current?->addOwnTags($this->storeTags());
            $entries = [];
            foreach ($load($wanted) as $position => $value) {
                $entries[$position] = $this->entry($keys[$position], $value, $ttl, $stale);
            }
            return $entries;
        };

        $client = $this->store->client();
        $decode = fn (string $bytes): mixed => $this->store->decode($bytes, $client);
        $defer = $stale !== null || $this->store->options()->deferRefresh;
        $request = new Request(array_map($this->storedKey(...), $keys), $decode, $loadEntries, $defer);
        $values = $client->fetch($request, $answer);
        foreach (array_diff_key($values, $loaded) as $position => $value) {
            $this->announce(CacheHit::class, $keys[$position], $value);
        }
        return $values;
    }

    private function storedKey(mixed $key): string
    {
        return $this->store->getPrefix() . $this->itemKey($key);
    }

    /** @return list<string> */
    private function storeTags(): array
    {
        return $this->store instanceof TaggedStore ? $this->store->tags : [];
    }

    private function entry(mixed $key, mixed $value, mixed $ttl, ?int $stale): Entry
    {
        $ttl = $ttl instanceof \Closure ? $ttl($value) : $ttl;
        $seconds = $ttl === null ? null : $this->getSeconds($ttl);
        $tags = $this->storeTags();
        // With a stale window, a value that is never fresh is still worth keeping.
        $fresh = $stale > 0 ? max($seconds, 0.001) : $seconds ?? INF;
        if ($value === null || $fresh <= 0) {
            return new Entry($value, null, $fresh, $tags);
        }
        $encode = fn (): string => $this->store->encode($value);
        $stored = fn () => $this->announce(KeyWritten::class, $key, $value, $seconds);
        return new Entry($value, $encode, $fresh, $tags, $stale, $stored);
    }

    /** @param class-string $event takes the store's name first from Laravel 11 on */
    private function announce(string $event, mixed ...$details): void
    {
        if ($this->events !== null) {
            $name = method_exists($this, 'getName') ? [$this->getName()] : [];
            $this->event(new $event(...$name, ...$details));
        }
    }
}
