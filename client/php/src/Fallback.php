<?php

declare(strict_types=1);

namespace Corral;

use Corral\Exception\OriginDown;
use Corral\Host\Breaker;
use Corral\Host\State;

/**
 * Stands in for the server's budgets and back-off while it is unreachable, so that a dead
 * cache does not kill the database. A process runs one request, so the bound is the host's.
 *
 * @internal
 */
final class Fallback
{
    private static bool $hasPlace = false;

    public function __construct(private readonly State $state, private readonly Options $options)
    {
    }

    /**
     * @param \Closure(): array<int, Entry> $load
     * @return array<int, Entry> nothing if all places are taken
     */
    public function run(\Closure $load): array
    {
        if (self::$hasPlace) {
            return $load(); // A part borrows the place of its page, and its turn as the probe.
        }
        $place = $this->state->lockOneOf('place', $this->options->maxFallbacks);
        if ($place === null) {
            return [];
        }
        self::$hasPlace = true;
        try {
            return $this->underBreaker($load);
        } finally {
            self::$hasPlace = false;
            fclose($place);
        }
    }

    /**
     * @param \Closure(): array<int, Entry> $load
     * @return array<int, Entry>
     */
    private function underBreaker(\Closure $load): array
    {
        $breaker = new Breaker($this->state, 'origin');
        if (!$breaker->allows()) {
            throw new OriginDown('Loads keep failing, and Corral is unreachable.');
        }
        try {
            $entries = $load();
        } catch (\Throwable $error) {
            $this->options->isOrdinary($error) ? $breaker->succeeded() : $breaker->failed();
            throw $error;
        }
        $breaker->succeeded();
        return $entries;
    }
}
