<?php

declare(strict_types=1);

namespace Corral\Connection;

use Corral\Exception\Unreachable;

/** @internal */
final class PhpRedisWire extends Wire
{
    public function __construct(private readonly \Redis $redis, object $owner)
    {
        parent::__construct((string) $redis->getOption(\Redis::OPT_PREFIX), $owner);
    }

    public function send(#[\SensitiveParameter] array $command): mixed
    {
        // phpredis throws for some error replies, and returns false for the others.
        try {
            $reply = @$this->redis->rawCommand(...$command);
        } catch (\RedisException $error) {
            throw self::classify($error->getMessage(), $error);
        }
        return $reply !== false ? $reply : throw self::classify($this->redis->getLastError() ?? 'No reply came.');
    }

    public function pack(mixed $value): string
    {
        return $this->redis->_pack($value);
    }

    public function unpack(string $bytes): mixed
    {
        $value = $this->redis->_unpack($bytes);
        // phpredis gives back the bytes that its serializer cannot read. A counter is stored plain.
        if ($value === $bytes && !is_numeric($bytes) && $this->redis->getOption(\Redis::OPT_SERIALIZER)) {
            throw new \UnexpectedValueException('The cached bytes hold no value.');
        }
        return $value;
    }

    public function close(): void
    {
        try {
            @$this->redis->close();
        } catch (\RedisException) {
            // It was closed already.
        }
    }

    /** A pipeline does not say which command got which error, so after one they are sent singly. */
    protected function pipeline(array $commands): array
    {
        try {
            $this->redis->pipeline();
            foreach ($commands as $command) {
                $this->redis->rawCommand(...$command);
            }
            $replies = @$this->redis->exec();
        } catch (\RedisException $cause) {
            $error = self::classify($cause->getMessage(), $cause);
            return $error instanceof Unreachable ? throw $error : $this->sendEach($commands);
        }
        if (!is_array($replies) || count($replies) !== count($commands)) {
            throw new Unreachable('The connection broke during a pipeline.');
        }
        return in_array(false, $replies, true) ? $this->sendEach($commands) : $replies;
    }
}
