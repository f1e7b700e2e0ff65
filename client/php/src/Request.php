<?php

declare(strict_types=1);

namespace Corral;

/**
 * One call of a framework's cache. Keys are told apart by their positions, since PHP
 * would turn a key such as "7" into an integer.
 *
 * @internal
 */
final class Request
{
    /**
     * @param array<int, string> $keys as stored, but without the Redis client's prefix
     * @param \Closure(string, int): mixed $decode takes stored bytes and a position; throws if they are of no use
     * @param \Closure(list<int>): array<int, Entry> $load returns an entry for each of the positions
     * @param bool $deferRefresh whether $load may run after the response has been sent
     */
    public function __construct(
        public readonly array $keys,
        public readonly \Closure $decode,
        public readonly \Closure $load,
        public readonly bool $deferRefresh,
    ) {
    }

    /**
     * @param array<int, mixed> $byPosition
     * @return array<int, string> the keys at those positions
     */
    public function keysAt(array $byPosition): array
    {
        return array_intersect_key($this->keys, $byPosition);
    }
}
