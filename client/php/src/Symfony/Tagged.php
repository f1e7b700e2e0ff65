<?php

declare(strict_types=1);

namespace Corral\Symfony;

/**
 * A value with its tags, on its way between an item and the server.
 *
 * @internal
 */
final class Tagged
{
    /**
     * @param array<string, string> $tags
     * @param ?float $expiry a Unix time, or null if it has none
     */
    public function __construct(
        public readonly mixed $value,
        public readonly array $tags,
        public readonly ?float $expiry,
    ) {
    }

    /** @return array<string, mixed> as ItemInterface::getMetadata() gives it */
    public function metadata(): array
    {
        return array_filter(['expiry' => $this->expiry, 'tags' => $this->tags]);
    }
}
