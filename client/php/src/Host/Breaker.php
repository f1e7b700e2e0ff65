<?php

declare(strict_types=1);

namespace Corral\Host;

/**
 * Opens after five failures in a row on this host, and then lets one probe through each second.
 *
 * @internal
 */
final class Breaker
{
    private const FAILURES = 5;
    private const PAUSE = 1.0;

    public function __construct(private readonly State $state, private readonly string $name)
    {
    }

    public function allows(): bool
    {
        if (($this->state->read($this->name)[0] ?? 0) < self::FAILURES) {
            return true;
        }
        $allowed = false;
        $this->state->update($this->name, function (array $record) use (&$allowed): array {
            [$failures, $lastTry] = $record + [0, 0];
            // The distance counts, since the clock may have been set back.
            $allowed = abs(microtime(true) - $lastTry) >= self::PAUSE;
            return [$failures, $allowed ? microtime(true) : $lastTry];
        });
        return $allowed;
    }

    public function succeeded(): void
    {
        $this->state->forget($this->name);
    }

    public function failed(): void
    {
        $this->state->update($this->name, fn (array $record): array => [($record[0] ?? 0) + 1, microtime(true)]);
    }
}
