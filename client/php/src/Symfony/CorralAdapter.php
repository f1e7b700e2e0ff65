<?php

declare(strict_types=1);

namespace Corral\Symfony;

use Corral\Client;
use Corral\Connection\Link;
use Corral\Connection\Wire;
use Corral\Entry;
use Corral\Exception\Refused;
use Corral\Exception\Unreachable;
use Corral\Load;
use Corral\Options;
use Corral\Request;
use Corral\Unfinished;
use Psr\Cache\CacheItemInterface;
use Symfony\Component\Cache\Adapter\AbstractAdapter;
use Symfony\Component\Cache\Adapter\TagAwareAdapterInterface;
use Symfony\Component\Cache\CacheItem;
use Symfony\Component\Cache\Marshaller\DefaultMarshaller;
use Symfony\Component\Cache\Marshaller\MarshallerInterface;
use Symfony\Contracts\Cache\TagAwareCacheInterface;

/**
 * A tag-aware pool whose get() makes one load for all processes. Plain reads and writes go to a
 * RedisAdapter, which is replaced with its connection when the leader changes.
 */
final class CorralAdapter extends AbstractAdapter implements TagAwareAdapterInterface, TagAwareCacheInterface
{
    /** Where the TagAwareAdapter of Symfony 5.4 keeps the tags of a key. */
    private const FOREIGN_TAGS = "\0tags\0";

    private readonly Client $client;
    private readonly EntryMarshaller $marshaller;
    private readonly string $tagPrefix;
    private readonly int $lifetime;
    private readonly bool $deferRefresh;
    private bool $hasDeferred = false;

    /**
     * @param string $dsn as for RedisAdapter::createConnection()
     * @param array<string, mixed> $options Corral's own settings
     */
    public function __construct(
        #[\SensitiveParameter] string $dsn,
        string $namespace = '',
        int $defaultLifetime = 0,
        ?MarshallerInterface $marshaller = null,
        array $options = [],
    ) {
        parent::__construct($namespace, $defaultLifetime);
        $settings = new Options($options);
        $this->marshaller = new EntryMarshaller($marshaller ?? new DefaultMarshaller());
        $this->tagPrefix = $namespace === '' ? '' : "$namespace:";
        $this->lifetime = $defaultLifetime;
        $this->deferRefresh = $settings->deferRefresh;

        // The link must not keep the pool alive, whose destructor commits deferred items.
        $pool = \WeakReference::create($this);
        $log = static fn (string $message, array $context) => CacheItem::log($pool->get()?->logger, $message, $context);
        $link = new Link(new DsnDialer($dsn, $this->marshaller), $settings, $log);
        $this->client = new Client($link, $settings, static fn (): bool => PHP_SAPI !== 'cli');
    }

    public function get(string $key, callable $callback, ?float $beta = null, ?array &$metadata = null): mixed
    {
        if ($beta === INF || $beta < 0) {
            return parent::get($key, $callback, $beta, $metadata); // It recomputes at once, or refuses.
        }
        if ($this->hasDeferred) {
            $this->commit();
        }
        $bytes = $this->client->tryHit($this->getId($key), $answer);
        try {
            $entry = $bytes === null ? null : $this->decode($bytes, $key);
        } catch (\Throwable) {
            $entry = null;
        }
        $entry ??= $this->fetch([$key], function (array $items, bool &$save) use ($callback): void {
            $items[0]->set($callback($items[0], $save));
        }, $answer)[0];
        $metadata = $entry?->metadata() ?? [];
        return $entry?->value;
    }

    /**
     * As get(), with one call of $callback for all the keys that this caller must load.
     *
     * @param list<string> $keys
     * @param callable(array<string, CacheItem>): array<string, mixed> $callback takes items and returns values, by key
     * @return array<string, mixed> a value or null for each key, in order
     */
    public function getMany(array $keys, callable $callback): array
    {
        $this->commit();
        $keys = array_values(array_unique($keys));
        $entries = $this->fetch($keys, function (array $items) use ($keys, $callback): void {
            $items = array_combine(array_intersect_key($keys, $items), $items);
            $found = $callback($items);
            foreach ($items as $key => $item) {
                $item->set($found[$key] ?? null);
            }
        });
        ksort($entries);
        return array_combine($keys, array_map(fn (?Tagged $entry): mixed => $entry?->value, $entries));
    }

    public function invalidateTags(array $tags): bool
    {
        $this->commit();
        try {
            $this->client->server->deleteTags($this->prefixTags($tags));
            return true;
        } catch (Refused | Unreachable $error) {
            $this->client->link->warn('Tags were not invalidated', $error);
            return false;
        }
    }

    public function hasItem(mixed $key): bool
    {
        return $this->getItem($key)->isHit();
    }

    public function getItem(mixed $key): CacheItem
    {
        return current($this->getItems([$key]));
    }

    /**
     * An entry that Symfony's TagAwareAdapter has tagged is a miss, since invalidateTags() cannot reach it.
     *
     * @return array<string, CacheItem>
     */
    public function getItems(array $keys = []): iterable
    {
        $tagKeys = array_map(fn (mixed $key): string => self::FOREIGN_TAGS . $key, $keys);
        $found = iterator_to_array(parent::getItems(array_unique([...$keys, ...$tagKeys])));
        $items = [];
        foreach ($keys as $key) {
            $item = $found[$key];
            if (!empty($item->getMetadata()[CacheItem::METADATA_TAGS]) || $found[self::FOREIGN_TAGS . $key]->get()) {
                $this->deleteItems([$key, self::FOREIGN_TAGS . $key]);
                $item = Items::miss($key);
            }
            $items[$key] = Items::open($item);
        }
        return $items;
    }

    public function save(CacheItemInterface $item): bool
    {
        return $this->saveDeferred($item) && $this->commit();
    }

    public function saveDeferred(CacheItemInterface $item): bool
    {
        $this->hasDeferred = true;
        return $item instanceof CacheItem && parent::saveDeferred(Items::seal($item, $this->lifetime));
    }

    public function commit(): bool
    {
        $this->hasDeferred = false;
        return parent::commit();
    }

    /** Runs the refreshes that were deferred. Symfony calls this between the requests of a long-lived process. */
    public function reset(): void
    {
        Unfinished::runRefreshes();
        parent::reset();
    }

    protected function doFetch(array $ids): iterable
    {
        return $this->client->link->runIfUp(fn (Wire $wire) => $wire->owner->doFetch($ids));
    }

    protected function doHave(string $id): bool
    {
        return $this->client->link->runIfUp(fn (Wire $wire) => $wire->owner->doHave($id));
    }

    protected function doClear(string $namespace): bool
    {
        return $this->client->link->run(fn (Wire $wire) => $wire->owner->doClear($namespace));
    }

    /** RedisAdapter reports success even if Predis has got an error. */
    protected function doDelete(array $ids): bool
    {
        $this->client->server->delete(array_values($ids));
        return true;
    }

    protected function doSave(array $values, int $lifetime): array|bool
    {
        foreach ($values as $id => $entry) {
            if ($entry instanceof Tagged) {
                $bytes = $this->marshaller->encode($entry);
                $this->client->server->put((string) $id, $bytes, $lifetime ?: INF, $this->prefixTags($entry->tags));
                unset($values[$id]);
            }
        }
        return $this->client->link->run(fn (Wire $wire) => $wire->owner->doSave($values, $lifetime));
    }

    /**
     * @param list<string> $keys
     * @param \Closure(array<int, CacheItem>, bool&): void $compute sets the values of the items
     * @return array<int, ?Tagged> null where a guard has ruled the key out
     */
    private function fetch(array $keys, \Closure $compute, mixed $answer = null): array
    {
        $decode = fn (string $bytes, int $position): Tagged => $this->decode($bytes, $keys[$position]);
        $load = function (array $positions) use ($keys, $compute): array {
            $items = array_map(Items::miss(...), array_intersect_key($keys, array_flip($positions)));
            $save = true;
            try {
                $compute($items, $save);
            } catch (\Throwable $error) {
                // An outer callback may catch this, and its value then depends on these tags.
                foreach ($items as $item) {
                    Load::$current?->addOwnTags($this->entry($item, false)->tags);
                }
                throw $error;
            }
            return array_map(fn (CacheItem $item): Entry => $this->entry($item, $save), $items);
        };
        $ids = array_map($this->getId(...), $keys);
        return $this->client->fetch(new Request($ids, $decode, $load, $this->deferRefresh), $answer);
    }

    private function decode(string $bytes, string $key): Tagged
    {
        $entry = @$this->marshaller->unmarshall($bytes);
        if ($entry instanceof Tagged) {
            return $entry;
        }
        // This is from save() or another adapter, and may have tags under another key.
        $item = $this->getItem($key);
        if (!$item->isHit()) {
            throw new \UnexpectedValueException('The value is gone.');
        }
        return new Tagged($item->get(), [], $item->getMetadata()[CacheItem::METADATA_EXPIRY] ?? null);
    }

    private function entry(CacheItem $item, bool $save): Entry
    {
        $contents = Items::contents($item, $this->lifetime);
        $ttl = $save ? ($contents->expiry ?? INF) - microtime(true) : 0;
        $encode = fn (): string => $this->marshaller->encode($contents);
        return new Entry($contents, $encode, $ttl, $this->prefixTags($contents->tags));
    }

    /**
     * @param array<string> $tags
     * @return list<string>
     */
    private function prefixTags(array $tags): array
    {
        return array_map(fn (string $tag): string => $this->tagPrefix . $tag, array_values($tags));
    }
}
