<?php

declare(strict_types=1);

namespace Corral\Laravel;

use Corral\Client;
use Corral\Connection\Link;
use Corral\Options;
use Corral\Unfinished;
use Illuminate\Container\Container as CurrentApplication;
use Illuminate\Contracts\Container\Container;
use Illuminate\Redis\RedisManager;

/**
 * A store's clients, by the names of their connections in config/database.php.
 *
 * @internal
 */
final class Connections
{
    public readonly RedisManager $manager;
    /** @var array<string, Client> */
    private array $clients = [];
    /** @var array<string, array<string, mixed>> what each client has taken from the application's connection */
    private array $changes = [];
    /** @var array<string, mixed> */
    private readonly array $config;

    public function __construct(private readonly Container $app, public readonly Options $options)
    {
        $this->manager = $app['redis'];
        $this->config = $app['config']['database.redis'];
    }

    public function has(string $name): bool
    {
        return isset($this->config[$name]);
    }

    public function client(string $name): Client
    {
        $shared = $this->manager->connections()[$name] ?? null;
        $known = $this->changes[$name] ?? null;
        $changes = $shared === null || !$this->has($name) ? [] : self::keyspaceOf($shared->client()) + ($known ?? []);
        if ($changes !== $known) {
            $link = new Link($this->dialer($name, $changes), $this->options, $this->log(...));
            if ($known === null || $link->name !== $this->clients[$name]->link->name) {
                $this->clients[$name] = new Client($link, $this->options, self::afterResponse(...));
            }
            $this->changes[$name] = $changes;
        }
        return $this->clients[$name];
    }

    /**
     * The store has a connection of its own, since a queue's blocking reads could not bear its timeouts.
     * But packages for tenants keep them apart by changing the application's, so that one is followed.
     *
     * @return array{prefix?: string, database?: int}
     */
    private static function keyspaceOf(object $client): array
    {
        if ($client instanceof \Predis\Client) {
            return ['prefix' => (string) $client->getOptions()->prefix?->getPrefix()];
        }
        $keyspace = ['prefix' => (string) $client->getOption(\Redis::OPT_PREFIX)];
        return $client->isConnected() ? $keyspace + ['database' => $client->getDbNum()] : $keyspace;
    }

    /** @param array{prefix?: string, database?: int} $changes */
    private function dialer(string $name, array $changes): ManagerDialer
    {
        if (!$this->has($name)) {
            throw new \InvalidArgumentException(
                "Corral needs the connection \"$name\" in database.redis, and not under \"clusters\"."
            );
        }
        return new ManagerDialer($this->manager, $name, $this->config, $changes);
    }

    /** @param array<string, mixed> $context */
    private function log(string $message, array $context): void
    {
        $this->app['log']->warning($message, $context);
    }

    /** A command or a queue worker has no response to wait for. Octane makes an application for each request. */
    private static function afterResponse(): bool
    {
        $app = CurrentApplication::getInstance();
        if ($app->runningInConsole()) {
            return false;
        }
        $app->terminating(fn () => Unfinished::runRefreshes());
        return true;
    }
}
