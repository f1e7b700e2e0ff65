<?php

declare(strict_types=1);

namespace Corral\Symfony;

use Symfony\Component\Cache\CacheItem;

/**
 * Makes and reads Symfony's items. Their fields have no accessors, so this binds closures
 * to their class, as Symfony's own adapters do.
 *
 * @internal
 */
final class Items
{
    public static function miss(string $key): CacheItem
    {
        return self::with(new CacheItem(), ['key' => $key, 'isTaggable' => true]);
    }

    /** Makes an item that was read taggable, and takes the frame off its value. */
    public static function open(CacheItem $item): CacheItem
    {
        $entry = $item->get();
        $fields = $entry instanceof Tagged ? ['value' => $entry->value, 'metadata' => $entry->metadata()] : [];
        return self::with($item, $fields + ['isTaggable' => true]);
    }

    /** Returns the item that is to be saved: the same one, or a copy whose value holds the tags. */
    public static function seal(CacheItem $item, int $defaultLifetime): CacheItem
    {
        $entry = self::contents($item, $defaultLifetime);
        return $entry->tags === [] ? $item : self::with(clone $item, ['value' => $entry, 'newMetadata' => []]);
    }

    public static function contents(CacheItem $item, int $defaultLifetime): Tagged
    {
        [$expiry, $metadata] = (fn (): array => [$this->expiry, $this->newMetadata])->call($item);
        $expiry ??= $defaultLifetime > 0 ? microtime(true) + $defaultLifetime : null;
        return new Tagged($item->get(), $metadata[CacheItem::METADATA_TAGS] ?? [], $expiry ?: null);
    }

    /** @param array<string, mixed> $fields */
    private static function with(CacheItem $item, array $fields): CacheItem
    {
        (function () use ($fields): void {
            foreach ($fields as $name => $value) {
                $this->$name = $value;
            }
        })->call($item);
        return $item;
    }
}
