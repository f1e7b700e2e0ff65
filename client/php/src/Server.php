<?php

declare(strict_types=1);

namespace Corral;

use Corral\Connection\Link;
use Corral\Connection\Wire;
use Corral\Exception\OriginDown;
use Corral\Exception\Refused;
use Corral\Exception\Unreachable;

/**
 * Speaks Corral's commands. Keys and tags come without the Redis client's prefix, which neither
 * phpredis nor Predis puts on a command that it does not know.
 *
 * @internal
 */
final class Server
{
    /** Bounds the keys or tags that one command names. */
    private const NAMES_AT_ONCE = 1000;

    private readonly string $lock;
    private readonly string $wait;
    private readonly string $name;

    public function __construct(private readonly Link $link, private readonly Options $options)
    {
        // Nothing can extend a lock while a loader runs, so it is taken for the whole load.
        $this->lock = self::duration($options->loadTimeout);
        $this->wait = self::duration(min(1, $options->replyTimeout / 3));
        $this->name = bin2hex(random_bytes(6));
    }

    public function isSameAs(self $other): bool
    {
        return $this->link->name === $other->link->name;
    }

    /** Puts the client's prefix before a key or a tag. A connection must have been opened. */
    public function prefixed(string $name): string
    {
        return $this->link->prefix() . $name;
    }

    /**
     * Asks for all the keys under one ID. They then take one place in a guard's budget, and a
     * question that is sent again gets the same tokens.
     *
     * @param array<int, string> $keys
     * @return array<int, list<mixed>|\Exception> the replies
     */
    public function getOrLock(array $keys, ?Load $outer, bool $wait): array
    {
        $options = ['LOCK', $this->lock, 'ID', $this->newId()];
        if ($outer !== null) {
            array_push($options, 'FRESH', 'WITHTAGS', ...$outer->inside($this));
        }
        if ($wait && count($keys) === 1) {
            array_push($options, 'WAIT', $this->wait);
        }
        return $this->link->runIfUp(static function (Wire $wire) use ($keys, $options): array {
            $commands = [];
            foreach ($keys as $position => $key) {
                $commands[$position] = ['GETORLOCK', $wire->prefix . $key, ...$options];
            }
            return $wire->sendAll($commands);
        });
    }

    /** @return list<mixed>|Refused|Unreachable the reply for one key, outside any load */
    public function getOrLockOne(string $key): array|\Exception
    {
        $id = $this->newId();
        try {
            return $this->link->runIfUp(
                fn (Wire $wire) => $wire->send(['GETORLOCK', $wire->prefix . $key, 'LOCK', $this->lock, 'ID', $id])
            );
        } catch (Refused | Unreachable $error) {
            return $error;
        }
    }

    /**
     * @param array<int, string> $keys
     * @param array<int, list<mixed>|\Exception> $replies
     * @return array<int, list<mixed>|\Exception> status, value, token and any tags; or what to throw
     * @throws Unreachable also if the server's memory is full
     */
    public function interpret(array $keys, array $replies): array
    {
        foreach ($replies as $reply) {
            if ($reply instanceof Unreachable || ($reply instanceof Refused && $reply->is('OOM'))) {
                $tokens = array_filter(array_map(fn ($other) => is_array($other) ? $other[2] : null, $replies));
                $this->unlock(new Load($this, $keys, $tokens));
                throw new Unreachable($reply->getMessage());
            }
        }
        return array_map(fn ($reply) => $reply instanceof Refused ? self::explain($reply) : $reply, $replies);
    }

    /**
     * Hands in what was loaded. A value with an unproven part must not become fresh, so its key
     * is invalidated first, and the server keeps it only as stale.
     *
     * @param array<int, Entry> $entries
     * @return bool whether the server has accepted them all
     */
    public function fill(Load $load, array $entries): bool
    {
        $commands = [];
        foreach ($load->keys as $position => $key) {
            if ($load->unproven) {
                $this->send([['INVALIDATE', $this->prefixed($key)]]);
            }
            $commands[] = $this->fillCommand($load, $position, $entries[$position]);
        }
        return !in_array(0, $this->send($commands), true);
    }

    /**
     * Gives the locks back. If that fails, they end by themselves.
     *
     * @param ?string $failure the type of the loader's exception; its text may be private
     */
    public function unlock(Load $load, ?string $failure = null): void
    {
        $commands = [];
        foreach ($load->tokens as $position => $token) {
            $outcome = $failure === null ? [] : ['FAILED', $failure];
            $commands[] = ['UNLOCK', $this->prefixed($load->keys[$position]), $token, ...$outcome];
        }
        try {
            $this->send($commands);
        } catch (Unreachable | Refused $error) {
            $this->link->warn('A lock was not given back', $error);
        }
    }

    /** Deletes a value that cannot be decoded, unless another caller has replaced it. */
    public function deleteIfEqual(string $key, string $bytes): void
    {
        try {
            $this->send([['DELIFEQ', $this->prefixed($key), $bytes]]);
        } catch (Unreachable) {
            // The caller asks again, and then falls back.
        }
    }

    /** @param list<string> $keys */
    public function delete(array $keys): void
    {
        $this->sendForAll('DEL', $keys);
    }

    /**
     * Stores a value with tags, and without a token.
     *
     * @param list<string> $tags
     */
    public function put(string $key, string $bytes, float $ttl, array $tags): void
    {
        $this->link->run(fn (Wire $wire): mixed => $wire->send(
            ['SETLOGICAL', $this->prefixed($key), ...$this->putArguments($bytes, $ttl, $tags)]
        ));
    }

    /**
     * @param list<string> $tags
     * @return list<string> what follows the key in SETLOGICAL, for a value that ends with its ttl
     */
    public function putArguments(string $bytes, float $ttl, array $tags): array
    {
        $tags = array_map($this->prefixed(...), $tags);
        return [$bytes, self::duration($ttl), 'STALE', '0', 'JITTER', '0', ...self::tagOptions($tags)];
    }

    /** @param list<string> $tags */
    public function deleteTags(array $tags): void
    {
        $this->sendForAll('TAG.DEL', $tags);
    }

    /** @param list<string> $names keys or tags */
    private function sendForAll(string $command, array $names): void
    {
        foreach (array_chunk($names, self::NAMES_AT_ONCE) as $some) {
            $this->link->run(fn (Wire $wire) => $wire->send([$command, ...array_map($this->prefixed(...), $some)]));
        }
    }

    /** The clock keeps the IDs apart where a process has forked. */
    private function newId(): string
    {
        return $this->name . hrtime(true);
    }

    /** @return list<mixed>|\Exception */
    private static function explain(Refused $error): array|\Exception
    {
        $isTooOld = preg_match('/^ERR (unknown command|.*(WITHTAGS|INSIDE|needs rules))/', $error->getMessage());
        return match (true) {
            $error->is('OVERLOADED') => ['RETRY', null, null],
            $error->is('ORIGINDOWN') => new OriginDown($error->getMessage()),
            $isTooOld === 1 => new Refused("The server must be Corral 0.2 or later. It said: {$error->getMessage()}"),
            default => $error,
        };
    }

    /** @return list<string> */
    private function fillCommand(Load $load, int $position, Entry $entry): array
    {
        $grant = [$this->prefixed($load->keys[$position]), $load->tokens[$position]];
        $tags = self::tagOptions($load->tagsOf($entry));
        if ($entry->ttl <= 0) {
            return ['UNLOCK', ...$grant];
        }
        if ($entry->encode === null) {
            // Even the shortest marker answers the callers who are waiting for this load.
            return ['FILLABSENT', ...$grant, self::duration(min($entry->ttl, $this->options->absentTtl)), ...$tags];
        }
        $command = ['FILL', ...$grant, ($entry->encode)(), self::duration($entry->ttl)];
        $aging = ['STALE' => $entry->stale ?? $this->options->stale, 'JITTER' => $this->options->jitter];
        foreach ($aging as $option => $seconds) {
            if ($seconds !== null && is_finite($entry->ttl)) {
                array_push($command, $option, $seconds > 0 ? self::duration($seconds) : '0');
            }
        }
        return [...$command, ...$tags];
    }

    /**
     * @param list<list<string>> $commands
     * @return list<mixed>
     */
    private function send(array $commands): array
    {
        $replies = $commands === [] ? [] : $this->link->run(fn (Wire $wire): array => $wire->sendAll($commands));
        foreach ($replies as $reply) {
            if ($reply instanceof Refused) {
                throw $reply;
            }
        }
        return $replies;
    }

    /**
     * @param list<string> $tags
     * @return list<string>
     */
    private static function tagOptions(array $tags): array
    {
        return array_merge(...array_map(fn (string $tag): array => ['TAG', $tag], $tags));
    }

    private static function duration(float $seconds): string
    {
        return is_finite($seconds) ? sprintf('%.0Fms', max(1, $seconds * 1000)) : 'FOREVER';
    }
}
