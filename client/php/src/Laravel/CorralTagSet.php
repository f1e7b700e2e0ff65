<?php

declare(strict_types=1);

namespace Corral\Laravel;

use Illuminate\Cache\TagSet;

/**
 * Tags that the server keeps. They have no versions to read, so a tagged hit is one command.
 *
 * @property CorralStore $store
 */
final class CorralTagSet extends TagSet
{
    /** Differs from every namespace of Laravel's own, whose entries a flush here would not reach. */
    public function getNamespace(): string
    {
        return 'corral' . serialize(array_map('strval', $this->names));
    }

    public function tagId($name): string
    {
        return (string) $name;
    }

    public function flush(): void
    {
        $this->store->client()->server->deleteTags($this->store->prefixTags($this->names));
    }

    public function flushTag($name): void
    {
        (new self($this->store, [$name]))->flush();
    }

    public function reset(): void
    {
        $this->flush();
    }

    public function resetTag($name): string
    {
        $this->flushTag($name);
        return $this->tagId($name);
    }
}
