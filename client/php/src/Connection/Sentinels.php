<?php

declare(strict_types=1);

namespace Corral\Connection;

use Corral\Exception\Refused;
use Corral\Exception\Unreachable;
use Corral\Host\State;

/**
 * Finds the leader. The answer is shared on the host for a while, and so is the Sentinel that
 * gave it. Otherwise each request would ask, and wait for a frozen Sentinel that is listed first.
 *
 * @internal
 */
final class Sentinels
{
    /** How long an answer is used. An old one does no harm, since followers forward commands. */
    private const TRUSTED_FOR = 10.0;
    private const LONGEST_WAIT = 1.0;

    public function __construct(
        private readonly Dialer $dialer,
        private readonly State $state,
        private readonly float $timeout,
    ) {
    }

    /**
     * @param bool $anew whether the last answer has just failed
     * @return array{string, int}
     */
    public function leader(bool $anew): array
    {
        [$first, $askedAt, $leader] = $this->state->read('leader') + [0, 0, null];
        if (!$anew && abs(microtime(true) - $askedAt) < self::TRUSTED_FOR) {
            return $leader;
        }
        $sentinels = $this->dialer->sentinels();
        $error = null;
        foreach (array_keys($sentinels) as $step) {
            $turn = ($first + $step) % count($sentinels);
            try {
                $leader = Link::translate(fn (): array => $this->ask($sentinels[$turn]));
                $this->state->update('leader', fn (): array => [$turn, microtime(true), $leader]);
                return $leader;
            } catch (Unreachable | Refused $error) {
                continue;
            }
        }
        throw $error;
    }

    /**
     * @param array{string, int} $sentinel
     * @return array{string, int}
     */
    private function ask(array $sentinel): array
    {
        $service = $this->dialer->service();
        $wire = $this->dialer->dialSentinel($sentinel, min($this->timeout, self::LONGEST_WAIT));
        try {
            $reply = $wire->send(['SENTINEL', 'GET-MASTER-ADDR-BY-NAME', $service]);
        } finally {
            $wire->close();
        }
        return $reply ? [$reply[0], (int) $reply[1]] : throw new Refused("Sentinel knows no master \"$service\".");
    }
}
