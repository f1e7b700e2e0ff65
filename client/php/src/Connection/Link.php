<?php

declare(strict_types=1);

namespace Corral\Connection;

use Corral\Exception\Refused;
use Corral\Exception\Unreachable;
use Corral\Host\Breaker;
use Corral\Host\State;
use Corral\Options;

/**
 * The connection to a server. It is opened on first use, and replaced when it fails.
 *
 * @internal
 */
final class Link
{
    private const ELECTION_PAUSE_MICROSECONDS = 100_000;

    public readonly string $name;
    public readonly State $state;
    private readonly Breaker $breaker;
    private readonly ?Sentinels $sentinels;
    private ?Wire $wire = null;
    private string $prefix = '';
    private bool $isRunning = false;

    /** @param \Closure(string, array<string, mixed>): void $log */
    public function __construct(
        private readonly Dialer $dialer,
        private readonly Options $options,
        private readonly \Closure $log,
    ) {
        $this->name = $dialer->server() . $dialer->keyspace();
        $this->state = new State($options->statePath, $dialer->server(), $this->warn(...));
        $this->breaker = new Breaker($this->state, 'server');
        $this->sentinels = $dialer->sentinels() ? new Sentinels($dialer, $this->state, $options->replyTimeout) : null;
    }

    /**
     * Calls $work, and turns the exceptions of both clients into Refused or Unreachable.
     *
     * @template T
     * @param \Closure(mixed): T $work
     * @return T
     */
    public static function translate(\Closure $work, mixed $argument = null): mixed
    {
        try {
            return $work($argument);
        } catch (\RedisException | \Predis\CommunicationException | \Predis\Response\ServerException $error) {
            throw Wire::classify($error->getMessage(), $error);
        }
    }

    /** The client's prefix for keys. It is known once a connection has been opened. */
    public function prefix(): string
    {
        return $this->prefix;
    }

    /** The open connection, or a new one. */
    public function wire(): Wire
    {
        return $this->wire ?? $this->run(fn (Wire $wire): Wire => $wire);
    }

    /**
     * As run(), for a read that can do without the server. It does not wait for one that is known to be away.
     *
     * @template T
     * @param \Closure(Wire): T $work
     * @return T
     */
    public function runIfUp(\Closure $work): mixed
    {
        if ($this->wire === null && !$this->breaker->allows()) {
            throw new Unreachable('Corral was unreachable a moment ago.');
        }
        return $this->run($work);
    }

    /**
     * Runs $work on the connection. If that fails, it is run again on a new one: once for a single
     * address, and with Sentinels for as long as an election may take.
     *
     * @template T
     * @param \Closure(Wire): T $work
     * @param bool $repeatable false if it must not be sent again when it may have been applied
     * @return T
     * @throws Refused|Unreachable
     */
    public function run(\Closure $work, bool $repeatable = true): mixed
    {
        if ($this->isRunning) {
            // Only the outermost work is repeated, since this may be one step of its transaction.
            return $work($this->wire);
        }
        $failedAt = null;
        while (true) {
            $wasOpen = $this->wire !== null;
            $hasLeader = $wasOpen;
            $began = hrtime(true);
            try {
                if (!$wasOpen) {
                    $leader = $this->sentinels?->leader($failedAt !== null);
                    $hasLeader = true;
                    $this->open($leader);
                }
                $result = $this->attempt($work);
                if (!$wasOpen) {
                    $this->breaker->succeeded();
                }
                return $result;
            } catch (Unreachable $error) {
                $mayRepeat = $repeatable || $this->wire === null;
                $this->wire?->close();
                $this->wire = null;
                $failedAt ??= hrtime(true);
                $mayHelp = $this->sentinels === null
                    ? $wasOpen && self::secondsSince($began) < $this->options->replyTimeout / 2
                    : $hasLeader && self::secondsSince($failedAt) < $this->options->replyTimeout;
                if (!$mayRepeat || !$mayHelp) {
                    $this->breaker->failed();
                    $this->warn('The server is unreachable', $error);
                    throw $error;
                }
                usleep($wasOpen ? 0 : self::ELECTION_PAUSE_MICROSECONDS);
            }
        }
    }

    public function warn(string $message, ?\Throwable $cause = null): void
    {
        ($this->log)("Corral: $message.", $cause === null ? [] : ['exception' => $cause]);
    }

    /** @param ?array{string, int} $leader */
    private function open(?array $leader): void
    {
        $this->wire = self::translate(fn (): Wire => $this->dialer->dial($leader, $this->options->replyTimeout));
        $this->prefix = $this->wire->prefix;
    }

    private static function secondsSince(int $time): float
    {
        return (hrtime(true) - $time) / 1e9;
    }

    private function attempt(\Closure $work): mixed
    {
        $this->isRunning = true;
        try {
            return self::translate($work, $this->wire);
        } finally {
            $this->isRunning = false;
        }
    }
}
