<?php

declare(strict_types=1);

namespace App;

use Psr\Container\ContainerInterface;
use Symfony\Component\HttpKernel\Exception\NotFoundHttpException;
use Symfony\Contracts\Cache\CacheInterface;
use Symfony\Contracts\Cache\ItemInterface;

final class SymfonyCache extends Contract
{
    protected const NOT_FOUND = NotFoundHttpException::class;

    private readonly CacheInterface $cache;

    public function __construct(private readonly ContainerInterface $container, array $call)
    {
        $native = isset($call['tags']) ? 'redis_tag_aware' : 'redis';
        $this->cache = $container->get('pool.' . (isset($call['config']['native']) ? $native : 'corral'));
    }

    /** Symfony's own pools always take their lock, which is a file on the host. */
    protected function fetch(array $call): ?string
    {
        [$key] = $call['keys'];
        return $this->cache->get($key, fn (ItemInterface $item) => $this->load($call, [$key => $item])[$key] ?? null);
    }

    protected function fetchMany(array $call): array
    {
        return $this->cache->getMany($call['keys'], fn (array $items): array => $this->load($call, $items));
    }

    protected function delete(array $call): void
    {
        $this->cache->delete($call['keys'][0]) || throw new \RuntimeException('The key was not deleted.');
    }

    protected function deleteTags(array $tags): void
    {
        $this->cache->invalidateTags($tags) || throw new \RuntimeException('The tags were not invalidated.');
    }

    protected function traps(): Traps
    {
        return new SymfonyTraps($this->container);
    }

    /** @param array<string, ItemInterface> $items */
    private function load(array $call, array $items): array
    {
        $addTags = fn (array $tags) => array_map(fn (ItemInterface $item) => $item->tag($tags), $items);
        if (isset($call['tags'])) {
            $addTags($call['tags']);
        }
        $values = $this->query($call, array_keys($items), $addTags);
        foreach ($items as $item) {
            $item->expiresAfter($call['ttl'] ?? null);
        }
        return $values;
    }
}
