<?php

declare(strict_types=1);

namespace Corral\Symfony;

use Symfony\Component\Cache\Exception\CacheException;
use Symfony\Component\Cache\Marshaller\MarshallerInterface;

/**
 * Frames what the pool's marshaller writes.
 *
 * A callback names its tags only after the key is locked, so a tagged entry cannot have a key of
 * its own. It has a mark in front instead. That makes it a miss for Symfony's adapters, whose
 * invalidateTags() would not reach it.
 *
 * Any other loaded value is wrapped as Symfony does it, with its expiry and the time that its load
 * took. That time is zero, which Symfony never writes, and so tells the value from one of Symfony's.
 *
 * @internal
 */
final class EntryMarshaller implements MarshallerInterface
{
    private const MARK = "\0:corral-tagged\0";
    /** Symfony counts the expiry in 32 bits from this Unix time. */
    private const EPOCH = 1527506807;
    private const NEVER = 0xFFFFFFFF;

    public function __construct(private readonly MarshallerInterface $inner)
    {
    }

    public function marshall(array $values, ?array &$failed): array
    {
        return $this->inner->marshall($values, $failed);
    }

    public function encode(Tagged $entry): string
    {
        $expiry = (int) min(self::NEVER, ($entry->expiry ?? INF) - self::EPOCH);
        $framed = $entry->tags === []
            ? ["\x9D" . pack('VN', $expiry, 0) . "\x5F" => $entry->value]
            : [$entry->value, $entry->tags, $entry->expiry];
        $bytes = $this->inner->marshall(['entry' => $framed], $failed)['entry']
            ?? throw new CacheException('A value of type ' . get_debug_type($entry->value) . ' cannot be marshalled.');
        return $entry->tags === [] ? $bytes : self::MARK . $bytes;
    }

    /** @return mixed a Tagged for what encode() has written */
    public function unmarshall(string $value): mixed
    {
        if (str_starts_with($value, self::MARK)) {
            return new Tagged(...$this->inner->unmarshall(substr($value, strlen(self::MARK))));
        }
        $framed = $this->inner->unmarshall($value);
        $head = is_array($framed) && count($framed) === 1 ? (string) array_key_first($framed) : '';
        if (strlen($head) !== 10 || $head[0] !== "\x9D" || !str_ends_with($head, "\0\0\0\0\x5F")) {
            return $framed;
        }
        $expiry = unpack('V', $head, 1)[1];
        return new Tagged($framed[$head], [], $expiry === self::NEVER ? null : $expiry + self::EPOCH);
    }
}
