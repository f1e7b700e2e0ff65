<?php

declare(strict_types=1);

namespace Corral\Laravel;

use Corral\Options;
use Illuminate\Cache\CacheManager;
use Illuminate\Contracts\Container\Container;
use Illuminate\Support\ServiceProvider;

/** Adds the cache driver "corral". It takes the settings of the driver "redis", and its own under "corral". */
final class CorralServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        $create = self::createRepository(...);
        $this->callAfterResolving('cache', function (CacheManager $cache) use ($create): void {
            // The manager binds a driver's closure to itself.
            $cache->extend('corral', fn (Container $app, array $config) => $create($app, $config));
        });
    }

    /** @param array<string, mixed> $config */
    private static function createRepository(Container $app, array $config): CorralRepository
    {
        $connection = $config['connection'] ?? 'default';
        $store = new CorralStore(
            new Connections($app, new Options($config['corral'] ?? [])),
            $config['prefix'] ?? $app['config']['cache.prefix'],
            $connection,
            $app['config']['cache.serializable_classes'],
        );
        $store->setLockConnection($config['lock_connection'] ?? $connection);

        $repository = new CorralRepository($store, ['store' => $config['store'] ?? null]);
        if (($config['events'] ?? true) && $app->bound('events')) {
            $repository->setEventDispatcher($app['events']);
        }
        return $repository;
    }
}
