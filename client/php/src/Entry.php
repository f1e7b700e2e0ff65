<?php

declare(strict_types=1);

namespace Corral;

/**
 * What a loader has found for one key.
 *
 * @internal
 */
final class Entry
{
    /**
     * @param ?\Closure(): string $encode gives the bytes to store; null if there is no such row
     * @param float $ttl in seconds, or INF; the entry is not stored unless this is above zero
     * @param list<string> $tags without the Redis client's prefix
     * @param ?\Closure(): void $stored is called once the server has accepted the entry
     */
    public function __construct(
        public readonly mixed $value,
        public readonly ?\Closure $encode,
        public readonly float $ttl,
        public readonly array $tags = [],
        public readonly ?float $stale = null,
        public readonly ?\Closure $stored = null,
    ) {
    }
}
