<?php

declare(strict_types=1);

namespace App;

use Illuminate\Cache\Repository;
use Illuminate\Database\Eloquent\ModelNotFoundException;
use Illuminate\Support\Facades\Cache;

final class LaravelCache extends Contract
{
    protected const NOT_FOUND = ModelNotFoundException::class;

    private readonly Repository $cache;

    public function __construct(array $call)
    {
        $config = $call['config'];
        config([
            'database.redis' => [
                'client' => getenv('REDIS_CLIENT'),
                'options' => ['cluster' => 'redis', 'prefix' => $config['prefix'] ?? 'laravel_database_'],
                'default' => self::connection($config),
            ],
            'cache.prefix' => 'laravel_cache',
            'cache.stores.redis' => ['driver' => 'redis'],
            'cache.stores.corral' => ['driver' => 'corral', 'corral' => self::settings($call) + ['absent_ttl' => 60]],
        ]);
        $this->cache = Cache::store(isset($config['native']) ? 'redis' : 'corral');
    }

    protected function fetch(array $call): ?string
    {
        [$key] = $call['keys'];
        $cache = $this->tagged($call);
        $load = fn (): ?string => $this->query($call, [$key], fn (array $tags) => $cache->addTags($tags))[$key] ?? null;
        if (isset($call['lock'], $call['config']['native'])) {
            $remember = fn (): ?string => $cache->remember($key, $call['ttl'], $load);
            return $cache->get($key) ?? $this->cache->lock("lock:$key", 30)->block(30, $remember);
        }
        return $cache->remember($key, $call['ttl'] ?? null, $load);
    }

    protected function fetchMany(array $call): array
    {
        $cache = $this->tagged($call);
        $load = fn (array $keys): array => $this->query($call, $keys, $cache->addTags(...));
        return $cache->rememberMany($call['keys'], $call['ttl'] ?? null, $load);
    }

    protected function delete(array $call): void
    {
        $this->tagged($call)->forget($call['keys'][0]);
    }

    protected function deleteTags(array $tags): void
    {
        $this->cache->tags($tags)->flush();
    }

    protected function traps(): Traps
    {
        return new LaravelTraps();
    }

    private function tagged(array $call): Repository
    {
        return isset($call['tags']) ? $this->cache->tags($call['tags']) : $this->cache;
    }

    private static function connection(array $config): array
    {
        $scheme = isset($config['tls_ca']) ? 'tls' : 'tcp';
        $parameters = ['username' => $config['username'] ?? null, 'password' => $config['password'] ?? null];
        if (isset($config['tls_ca'])) {
            $parameters['ssl'] = ['cafile' => $config['tls_ca']]; // for Predis
            $parameters['context'] = ['stream' => $parameters['ssl']]; // for phpredis
        }
        if (isset($config['addr'])) {
            return ['url' => "$scheme://$config[addr]"] + $parameters;
        }
        return [
            ...array_map(fn (string $address): string => "$scheme://$address", $config['sentinels']),
            'options' => ['replication' => 'sentinel', 'service' => 'mymaster', 'parameters' => $parameters],
        ];
    }
}
