<?php

declare(strict_types=1);

namespace Corral\Laravel;

use Corral\Connection\Dialer;
use Corral\Connection\Wire;
use Illuminate\Redis\RedisManager;
use Illuminate\Support\Arr;
use Illuminate\Support\ConfigurationUrlParser;

/**
 * Has Laravel's RedisManager open a connection, with timeouts and the leader's address put in.
 * Sentinels are written as Laravel takes them for Predis, and then work with phpredis too.
 *
 * @internal
 */
final class ManagerDialer implements Dialer
{
    /** @var array<string, mixed> */
    private readonly array $settings;
    /** @var array<string, mixed> */
    private readonly array $options;
    /** @var list<array<string, mixed>> */
    private readonly array $sentinels;
    private readonly string $service;
    private readonly bool $isPredis;

    /**
     * @param array<string, mixed> $config all of database.redis
     * @param array{prefix?: string, database?: int} $changes go before the settings
     */
    public function __construct(
        private readonly RedisManager $manager,
        private readonly string $connection,
        #[\SensitiveParameter] array $config,
        array $changes,
    ) {
        $own = $config[$connection];
        $options = Arr::only($changes, 'prefix') + ($own['options'] ?? []) + ($config['options'] ?? []);
        $parameters = $options['parameters'][$connection] ?? $options['parameters'] ?? [];
        $listed = array_filter($own, is_int(...), ARRAY_FILTER_USE_KEY);
        if ($listed !== [] && ($options['replication'] ?? null) !== 'sentinel') {
            throw new \InvalidArgumentException("The connection \"$connection\" lists servers that are not Sentinels.");
        }

        $this->sentinels = array_map(self::parse(...), array_values($listed));
        $this->settings = $changes
            + self::parse(Arr::except(array_diff_key($own, $listed), 'options'))
            + $parameters
            + Arr::only($this->sentinels[0] ?? [], 'scheme');
        $this->options = Arr::except($options, ['replication', 'service', 'parameters', 'timeout', 'read_timeout']);
        $this->service = $options['service'] ?? 'mymaster';
        $this->isPredis = ($config['client'] ?? null) === 'predis';
    }

    public function server(): string
    {
        return json_encode([Arr::only($this->settings, ['host', 'port', 'path']), $this->sentinels(), $this->service]);
    }

    public function keyspace(): string
    {
        $prefix = $this->options['prefix'] ?? $this->settings['prefix'] ?? '';
        return json_encode([(int) ($this->settings['database'] ?? 0), $prefix]);
    }

    public function sentinels(): array
    {
        return array_map(fn (array $one): array => [$one['host'], (int) ($one['port'] ?? 26379)], $this->sentinels);
    }

    public function service(): string
    {
        return $this->service;
    }

    public function dial(?array $address, float $timeout): Wire
    {
        $leader = $address === null ? [] : ['host' => $address[0], 'port' => $address[1]];
        return $this->open($leader + $this->settings, $timeout);
    }

    public function dialSentinel(array $address, float $timeout): Wire
    {
        $own = $this->sentinels[array_search($address, $this->sentinels(), true)];
        $settings = ['port' => $address[1]] + $own + $this->settings;
        return $this->open(Arr::except($settings, ['database', 'name', 'persistent']), $timeout);
    }

    /** @param array<string, mixed> $settings */
    private function open(#[\SensitiveParameter] array $settings, float $timeout): Wire
    {
        $settings = ['timeout' => $timeout, 'read_timeout' => $timeout, 'read_write_timeout' => $timeout] + $settings;
        if (!$this->isPredis && !empty($settings['username']) && is_string($settings['password'] ?? null)) {
            // Laravel 8 does not give phpredis the user's name.
            $settings['password'] = [$settings['username'], $settings['password']];
        }

        // A copy of the application's manager keeps its custom drivers and its events.
        $manager = clone $this->manager;
        $config = ['options' => $this->options, $this->connection => $settings];
        (fn () => $this->config = $config)->call($manager);
        $manager->purge($this->connection);
        $connection = @$manager->connection($this->connection);
        return Wire::of($connection->client(), $connection);
    }

    /**
     * @param string|array<string, mixed> $settings a URL, or settings that may have one
     * @return array<string, mixed>
     */
    private static function parse(#[\SensitiveParameter] string|array $settings): array
    {
        $parsed = (new ConfigurationUrlParser())->parseConfiguration($settings);
        $driver = strtolower(Arr::pull($parsed, 'driver') ?? '');
        $scheme = in_array($driver, ['tcp', 'tls'], true) ? ['scheme' => $driver] : [];
        return $scheme + array_filter($parsed, fn (mixed $value): bool => $value !== null);
    }
}
