<?php

declare(strict_types=1);

namespace Corral;

use Corral\Exception\Cycle;

/**
 * One running call of a loader. Loads that are inside each other form a stack, which is
 * how a fetch knows whom to pass its tags to.
 *
 * @internal
 */
final class Load
{
    /** How many loads of one key may be inside each other. */
    private const MAX_REENTRIES = 8;

    /** The innermost running load. */
    public static ?self $current = null;

    public readonly ?self $outer;
    /** Whether a part may be older than its rows, since the server has not accepted it. */
    public bool $unproven = false;
    /** @var array<string, string> the tags of the parts */
    private array $tags = [];

    /**
     * @param array<int, string> $keys
     * @param array<int, string> $tokens by the same positions; none if the keys are not locked
     */
    public function __construct(
        public readonly Server $server,
        public readonly array $keys,
        public readonly array $tokens = [],
    ) {
        $this->outer = self::$current;
    }

    /** @return array<int, Entry> */
    public function run(Request $request): array
    {
        self::$current = $this;
        try {
            $entries = ($request->load)(array_keys($this->keys));
            foreach ($entries as $entry) {
                $this->outer?->addTags(array_map($this->server->prefixed(...), $entry->tags));
            }
            return $entries;
        } finally {
            self::$current = $this->outer;
            $this->outer?->addTags($this->tags);
            if ($this->unproven) {
                $this->doubt();
            }
        }
    }

    /** @param list<string> $tags without the Redis client's prefix */
    public function addOwnTags(array $tags): void
    {
        $this->addTags(array_map($this->server->prefixed(...), $tags));
    }

    /** @param iterable<string> $tags as the server knows them */
    public function addTags(iterable $tags): void
    {
        foreach ($tags as $tag) {
            $this->tags[$tag] = $tag;
        }
    }

    /** @return list<string> the entry's own tags, and those of the parts */
    public function tagsOf(Entry $entry): array
    {
        $own = array_map($this->server->prefixed(...), $entry->tags);
        return array_values(array_unique([...$own, ...array_values($this->tags)]));
    }

    /** Says that the server has not accepted this load, so that nothing made from it becomes fresh. */
    public function doubt(): void
    {
        if ($this->outer !== null) {
            $this->outer->unproven = true;
        }
    }

    /** @return list<string> the option of GETORLOCK that names the nearest locked load on $server */
    public function inside(Server $server): array
    {
        if ($this->tokens === [] || !$this->server->isSameAs($server)) {
            return $this->outer?->inside($server) ?? [];
        }
        // The keys of a batch may be under different guards, so each question draws anew.
        $position = array_rand($this->tokens);
        return ['INSIDE', $this->server->prefixed($this->keys[$position]), $this->tokens[$position]];
    }

    /**
     * Tells whether one of $keys is being loaded, here or further out. Both frameworks let two
     * layers of code cache under one key, so only a recursion that goes on is refused.
     *
     * @param array<int, string> $keys
     */
    public function isLoadingAny(Server $server, array $keys): bool
    {
        $depth = 0;
        for ($load = $this; $load !== null; $load = $load->outer) {
            $shared = $load->server->isSameAs($server) ? array_intersect($keys, $load->keys) : [];
            if ($shared !== [] && ++$depth === self::MAX_REENTRIES) {
                throw new Cycle(sprintf('The loader of "%s" keeps fetching that key.', reset($shared)));
            }
        }
        return $depth > 0;
    }
}
