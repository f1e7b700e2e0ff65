<?php

declare(strict_types=1);

namespace Corral\Laravel;

use Illuminate\Cache\TaggedCache;

/** What Cache::tags() returns. */
final class CorralTaggedCache extends TaggedCache
{
    use Remembers;

    /** The server keeps no references that could go stale. */
    public function flushStale(): bool
    {
        return true;
    }
}
