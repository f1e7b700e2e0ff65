<?php

declare(strict_types=1);

namespace Corral;

use Corral\Connection\Link;
use Corral\Exception\OriginDown;
use Corral\Exception\Unreachable;

/**
 * The loop of a cached read: ask, and then take the value, load it or wait for it.
 *
 * @internal
 */
final class Client
{
    private const FIRST_PAUSE = 0.02;
    private const LONGEST_PAUSE = 0.2;

    public readonly Server $server;

    /** @param \Closure(): bool $afterResponse arranges for Unfinished::runRefreshes(), or says that it cannot */
    public function __construct(
        public readonly Link $link,
        private readonly Options $options,
        private readonly \Closure $afterResponse,
    ) {
        $this->server = new Server($link, $options);
    }

    /**
     * Asks for one key before there is a Request, since making one takes a tenth of a hit's time.
     * Unless the caller can use what this returns, it must go on with fetch().
     *
     * @param list<mixed>|\Exception|null $answer is set to what fetch() must be given
     * @return ?string the bytes of a fresh value
     */
    public function tryHit(string $key, array|\Exception|null &$answer): ?string
    {
        $answer = Load::$current === null ? $this->server->getOrLockOne($key) : null;
        return is_array($answer) && $answer[0] === 'HIT' ? $answer[1] : null;
    }

    /**
     * @param list<mixed>|\Exception|null $answer from tryHit()
     * @return array<int, mixed> a value for each position, which is null if there is no such row
     */
    public function fetch(Request $request, array|\Exception|null $answer = null): array
    {
        if ($request->keys === []) {
            return [];
        }
        if (Load::$current?->isLoadingAny($this->server, $request->keys)) {
            // The lock is held further out, and that load stores the value.
            return self::values((new Load($this->server, $request->keys))->run($request));
        }
        $values = [];
        $pending = $request->keys;
        $pause = self::FIRST_PAUSE;
        $began = $asked = hrtime(true);
        for ($round = 0;; $round++) {
            $values += $this->ask($request, $pending, $round > 0, $answer);
            $answer = null;
            if (count($values) === count($request->keys)) {
                return $values;
            }
            $pending = array_diff_key($pending, $values);
            Unfinished::dropRefreshes();

            // This outlasts the lock of a loader that was killed, and the load that follows it.
            $now = hrtime(true);
            if (($now - $began) / 1e9 > 2 * $this->options->loadTimeout + $this->options->replyTimeout) {
                throw new OriginDown(sprintf('No load of "%s" ended in time.', reset($pending)));
            }
            // The server may answer a WAIT at once, as it does when a guard's budget is spent.
            if ($round > 0 && ($now - $asked) / 1e9 < self::FIRST_PAUSE) {
                usleep(random_int((int) ($pause * 5e5), (int) ($pause * 1e6)));
                $pause = min(2 * $pause, self::LONGEST_PAUSE);
            }
            $asked = hrtime(true);
        }
    }

    /**
     * @param array<int, string> $keys
     * @param list<mixed>|\Exception|null $first the answer, if the question has been sent already
     * @return array<int, mixed> the values that this round has brought
     */
    private function ask(Request $request, array $keys, bool $wait, array|\Exception|null $first): array
    {
        try {
            $replies = $first === null ? $this->server->getOrLock($keys, Load::$current, $wait) : [$first];
            $answers = $this->server->interpret($keys, $replies);
        } catch (Unreachable) {
            return $this->fallBack($request, $keys);
        }

        $values = $tokens = [];
        $error = null;
        foreach ($answers as $position => $answer) {
            if ($answer instanceof \Exception) {
                $error = $answer;
                continue;
            }
            [$status, $bytes, $token] = $answer;
            if (is_string($token)) {
                $tokens[$position] = $token;
            }
            if ($status === 'ABSENT') {
                $values[$position] = null;
            } elseif (is_string($bytes)) {
                try {
                    $values[$position] = ($request->decode)($bytes, $position);
                } catch (\Throwable) {
                    // A token lets this caller replace the value. Without one, it must go first.
                    if (!is_string($token)) {
                        $this->server->deleteIfEqual($keys[$position], $bytes);
                    }
                    continue;
                }
            }
            Load::$current?->addTags(array_slice($answer, 3));
        }
        if ($tokens !== []) {
            $values = $this->useTokens($request, $tokens, $values) + $values;
        }
        return $error === null ? $values : throw $error;
    }

    /**
     * @param array<int, string> $tokens
     * @param array<int, mixed> $old the values that the caller has already
     * @return array<int, mixed> what was loaded now
     */
    private function useTokens(Request $request, array $tokens, array $old): array
    {
        $load = new Load($this->server, $request->keysAt($tokens), $tokens);
        if (array_diff_key($tokens, $old) !== []) {
            return $this->loadAndFill($request, $load);
        }
        if ($request->deferRefresh && $load->outer === null && ($this->afterResponse)()) {
            Unfinished::defer($load, fn () => $this->refresh($request, $load), $this->options->maxRefreshes);
            return [];
        }
        return $this->refresh($request, $load);
    }

    /** @return array<int, mixed> nothing if the load fails, since the caller has the old values */
    private function refresh(Request $request, Load $load): array
    {
        try {
            return $this->loadAndFill($request, $load);
        } catch (\Throwable $error) {
            $this->link->warn('A refresh failed', $error);
            return [];
        }
    }

    /** @return array<int, mixed> */
    private function loadAndFill(Request $request, Load $load): array
    {
        Unfinished::add($load);
        try {
            $entries = $load->run($request);
        } catch (\Throwable $error) {
            $this->server->unlock($load, $this->options->isOrdinary($error) ? null : get_debug_type($error));
            throw $error;
        } finally {
            Unfinished::remove($load);
        }
        $this->fill($load, $entries);
        return self::values($entries);
    }

    /**
     * The caller gets its values whatever happens here, but no lock may be left standing.
     *
     * @param array<int, Entry> $entries
     */
    private function fill(Load $load, array $entries): void
    {
        try {
            $accepted = $this->server->fill($load, $entries);
        } catch (\Throwable $error) {
            $accepted = false;
            $this->link->warn('A loaded value was not stored', $error);
            if (!$error instanceof Unreachable) {
                $this->server->unlock($load);
            }
        }
        if (!$accepted) {
            $load->doubt();
            return;
        }
        foreach ($entries as $entry) {
            $entry->stored?->__invoke();
        }
    }

    /**
     * @param array<int, string> $keys
     * @return array<int, mixed> nothing if the fallback has no free place
     */
    private function fallBack(Request $request, array $keys): array
    {
        $load = new Load($this->server, $keys);
        $entries = (new Fallback($this->link->state, $this->options))->run(fn (): array => $load->run($request));
        if ($entries !== []) {
            $load->doubt();
        }
        return self::values($entries);
    }

    /**
     * @param array<int, Entry> $entries
     * @return array<int, mixed>
     */
    private static function values(array $entries): array
    {
        return array_map(fn (Entry $entry): mixed => $entry->value, $entries);
    }
}
