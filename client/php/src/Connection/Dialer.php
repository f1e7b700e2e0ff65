<?php

declare(strict_types=1);

namespace Corral\Connection;

/**
 * Opens connections as a framework's settings describe them.
 *
 * @internal
 */
interface Dialer
{
    /** Tells this server from others. It holds no password. */
    public function server(): string;

    /** Tells this database and prefix from others on the server. */
    public function keyspace(): string;

    /** @return list<array{string, int}> the host and port of each Sentinel; none for a single address */
    public function sentinels(): array;

    /** The master's name at the Sentinels. */
    public function service(): string;

    /** @param ?array{string, int} $address the leader, if the Sentinels have named one */
    public function dial(?array $address, float $timeout): Wire;

    /** @param array{string, int} $address */
    public function dialSentinel(array $address, float $timeout): Wire;
}
