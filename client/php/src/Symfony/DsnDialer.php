<?php

declare(strict_types=1);

namespace Corral\Symfony;

use Corral\Connection\Dialer;
use Corral\Connection\Wire;
use Corral\Exception\Unreachable;
use Symfony\Component\Cache\Adapter\RedisAdapter;
use Symfony\Component\Cache\Exception\InvalidArgumentException;
use Symfony\Component\Cache\Marshaller\MarshallerInterface;

/**
 * Has Symfony open a connection from its DSN, with timeouts and the leader's address put in.
 * Symfony's own search for the leader waits 30 s for a frozen Sentinel, and drops TLS.
 *
 * @internal
 */
final class DsnDialer implements Dialer
{
    private const DSN = '#^(?<scheme>rediss?):(?://)?(?:(?:(?<user>[^:@/?]*):)?(?<password>[^@?]*)@)?'
        . '(?<place>[^?]*)(?:\?(?<query>.*))?$#s';
    private const REPLACED = ['host', 'redis_sentinel', 'sentinel_master', 'timeout', 'read_timeout', 'lazy'];

    private readonly string $scheme;
    private readonly string $user;
    private readonly string $password;
    private readonly string $place;
    /** @var array<string, mixed> */
    private readonly array $query;

    public function __construct(#[\SensitiveParameter] string $dsn, private readonly MarshallerInterface $marshaller)
    {
        if (!preg_match(self::DSN, $dsn, $parts)) {
            throw new InvalidArgumentException('Corral needs a DSN that starts with "redis:" or "rediss:".');
        }
        parse_str($parts['query'] ?? '', $query);
        $this->scheme = $parts['scheme'];
        $this->user = rawurldecode($parts['user']);
        $this->password = rawurldecode($parts['password']);
        $this->place = $parts['place'];
        $this->query = $query;
        if ($this->service() === '' && isset($query['host'])) {
            throw new InvalidArgumentException('Corral takes one address, or several with "redis_sentinel".');
        }
    }

    /** @param array<string, mixed> $options those of RedisAdapter::createConnection() */
    public static function withOptions(#[\SensitiveParameter] string $dsn, array $options = []): string
    {
        [$start, $query] = explode('?', $dsn, 2) + [1 => ''];
        return "$start?" . http_build_query($options) . "&$query";
    }

    public function server(): string
    {
        return json_encode([self::withoutDatabase($this->place), $this->sentinels(), $this->service()]);
    }

    public function keyspace(): string
    {
        return json_encode([$this->place, $this->query['dbindex'] ?? null]);
    }

    public function sentinels(): array
    {
        if ($this->service() === '') {
            return [];
        }
        $sentinels = [];
        foreach (array_filter([explode('/', $this->place)[0], ...array_keys($this->query['host'] ?? [])]) as $address) {
            $parts = parse_url("//$address") ?: throw new InvalidArgumentException('A Sentinel has a bad address.');
            $sentinels[] = [$parts['host'], $parts['port'] ?? 26379];
        }
        return $sentinels;
    }

    public function service(): string
    {
        return $this->query['redis_sentinel'] ?? $this->query['sentinel_master'] ?? '';
    }

    public function dial(?array $address, float $timeout): Wire
    {
        $place = $address === null ? $this->place : self::join($address) . strstr($this->place, '/');
        return $this->open($place, $this->query, $timeout);
    }

    public function dialSentinel(array $address, float $timeout): Wire
    {
        $query = array_intersect_key($this->query, array_flip(['auth', 'class', 'ssl']));
        return $this->open(self::join($address), $query, $timeout);
    }

    /** @param array<string, mixed> $query */
    private function open(string $place, #[\SensitiveParameter] array $query, float $timeout): Wire
    {
        if ($this->password === '') {
            return $this->connect($place, $query, $timeout);
        }
        // Symfony 5.4 skips the user's name in a DSN. The first option is for phpredis, the second for Predis.
        $login = $this->user === '' ? [$this->password] : [$this->user, $this->password];
        $options = ['auth' => $login, 'parameters' => ['username' => $this->user, 'password' => $this->password]];
        $began = microtime(true);
        try {
            return $this->connect($place, $query, $timeout, $options);
        } catch (Unreachable $error) {
            // phpredis reports a wrong login as a failed connection. Only AUTH by itself tells them apart.
            if (microtime(true) - $began < $timeout / 2) {
                $bare = array_intersect_key($query, ['class' => true, 'ssl' => true]);
                $this->connect(self::withoutDatabase($place), $bare, $timeout)->send(['AUTH', ...$login]);
            }
            throw $error;
        }
    }

    /**
     * @param array<string, mixed> $query
     * @param array<string, mixed> $options
     */
    private function connect(
        string $place,
        #[\SensitiveParameter] array $query,
        float $timeout,
        #[\SensitiveParameter] array $options = [],
    ): Wire {
        $options += ['timeout' => $timeout, 'read_timeout' => $timeout, 'lazy' => false];
        $query = http_build_query(array_diff_key($query, array_flip(self::REPLACED)));
        try {
            $client = RedisAdapter::createConnection("$this->scheme://$place?$query", $options);
        } catch (InvalidArgumentException $error) {
            $hasFailed = str_starts_with($error->getMessage(), 'Redis connection failed');
            throw $hasFailed ? Wire::classify($error->getMessage()) : $error;
        }
        return Wire::of($client, new RedisAdapter($client, '', 0, $this->marshaller));
    }

    private static function withoutDatabase(string $place): string
    {
        return preg_replace('#/\d*$#', '', $place);
    }

    /** @param array{string, int} $address */
    private static function join(array $address): string
    {
        [$host, $port] = $address;
        return filter_var($host, FILTER_VALIDATE_IP, FILTER_FLAG_IPV6) ? "[$host]:$port" : "$host:$port";
    }
}
