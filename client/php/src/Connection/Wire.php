<?php

declare(strict_types=1);

namespace Corral\Connection;

use Corral\Exception\Refused;
use Corral\Exception\Unreachable;

/**
 * One open connection of phpredis or Predis.
 *
 * @internal
 */
abstract class Wire
{
    /** Bounds a pipeline, since all of one is written before a reply is read. */
    private const MAX_PIPELINE = 1000;

    /**
     * @param string $prefix what the client puts before the keys of commands that it knows
     * @param object $owner the framework's object that uses this connection
     */
    protected function __construct(public readonly string $prefix, public readonly object $owner)
    {
    }

    public static function of(object $client, object $owner): self
    {
        return match (true) {
            $client instanceof \Redis => new PhpRedisWire($client, $owner),
            $client instanceof \Predis\Client => new PredisWire($client, $owner),
            default => throw new \InvalidArgumentException(
                'Corral needs a phpredis or Predis client for one server, and got ' . get_debug_type($client) . '.'
            ),
        };
    }

    /** Tells a server that refuses from one that cannot serve. Both clients say that only in the message. */
    public static function classify(string $message, ?\Throwable $cause = null): Refused|Unreachable
    {
        $isAway = preg_match('/\b(CLUSTERDOWN|UNCERTAIN|LOADING|IDONTKNOW) |max number of clients/', $message);
        $isReply = preg_match('/^(?!SSL)[A-Z]{3,}\b|WRONGPASS|NOAUTH|NOPERM|\bAUTH\b|DB index/', $message);
        $isRefusal = str_starts_with($message, 'ORIGINDOWN') || ($isReply && !$isAway);
        return $isRefusal ? new Refused($message, 0, $cause) : new Unreachable($message, 0, $cause);
    }

    /**
     * @param list<string> $command
     * @throws Refused|Unreachable
     */
    abstract public function send(#[\SensitiveParameter] array $command): mixed;

    /**
     * Sends commands that are safe to repeat.
     *
     * @param array<int, list<string>> $commands
     * @return array<int, mixed> a reply or a Refused for each
     */
    public function sendAll(array $commands): array
    {
        if (count($commands) === 1) {
            return $this->sendEach($commands);
        }
        $replies = [];
        foreach (array_chunk($commands, self::MAX_PIPELINE, true) as $chunk) {
            $replies += array_combine(array_keys($chunk), $this->pipeline($chunk));
        }
        return $replies;
    }

    /** Applies the serializer and the compression that the client itself is set to. */
    public function pack(mixed $value): string
    {
        return (string) $value;
    }

    public function unpack(string $bytes): mixed
    {
        return $bytes;
    }

    abstract public function close(): void;

    /**
     * @param array<int, list<string>> $commands
     * @return array<int, mixed> a reply or a Refused for each, in order
     */
    abstract protected function pipeline(array $commands): array;

    /**
     * @param array<int, list<string>> $commands
     * @return array<int, mixed>
     */
    protected function sendEach(array $commands): array
    {
        $replies = [];
        foreach ($commands as $position => $command) {
            try {
                $replies[$position] = $this->send($command);
            } catch (Refused $error) {
                $replies[$position] = $error;
            }
        }
        return $replies;
    }
}
