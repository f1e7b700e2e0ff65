<?php

declare(strict_types=1);

namespace Corral\Host;

/**
 * What the processes of one user on one host know about a server. It is kept in small files,
 * since memory ends with the request. The system frees a file's lock when its process dies.
 * No cached value and no password is written here.
 *
 * @internal
 */
final class State
{
    private readonly string $directory;
    private ?bool $usable = null;

    /** @param \Closure(string): void $warn */
    public function __construct(string $parent, string $server, private readonly \Closure $warn)
    {
        $this->directory = "$parent/corral-" . self::user() . '-' . md5($server);
    }

    /** @return list<mixed> empty if nothing is known */
    public function read(string $name): array
    {
        clearstatcache();
        if (!is_file("$this->directory/$name") || !$this->isUsable()) {
            return [];
        }
        return self::decode(@file_get_contents("$this->directory/$name"));
    }

    /** @param \Closure(list<mixed>): list<mixed> $change runs while other writers wait */
    public function update(string $name, \Closure $change): void
    {
        $file = $this->open($name);
        flock($file, LOCK_EX);
        $record = $change(self::decode(stream_get_contents($file)));
        rewind($file);
        // Readers take no lock, so the record is written over the old one, and never truncated.
        @fwrite($file, str_pad(json_encode($record), 512));
        fclose($file);
    }

    public function forget(string $name): void
    {
        if ($this->read($name) !== []) {
            @unlink("$this->directory/$name");
        }
    }

    /** @return ?resource one of $count locks, which is held until it is closed; null if all are taken */
    public function lockOneOf(string $name, int $count)
    {
        for ($i = 0; $i < $count; $i++) {
            $file = $this->open("$name-$i");
            if (flock($file, LOCK_EX | LOCK_NB, $taken) || !$taken) {
                return $file;
            }
            fclose($file);
        }
        return null;
    }

    /** @return resource the file, or an empty stream that no other process sees */
    private function open(string $name)
    {
        if (!is_dir($this->directory)) {
            @mkdir($this->directory, 0700, true);
        }
        $file = $this->isUsable() ? @fopen("$this->directory/$name", 'c+e') : false;
        if ($file === false) {
            ($this->warn)("Loads have no bound while the server is away, as $this->directory cannot be used");
        }
        return $file ?: fopen('php://memory', 'r+');
    }

    /** Anyone can make a folder in /tmp, and its files could send this process to another server. */
    private function isUsable(): bool
    {
        return $this->usable ??= !is_link($this->directory)
            && is_dir($this->directory)
            && (PHP_OS_FAMILY === 'Windows' || fileowner($this->directory) === self::user());
    }

    private static function user(): int
    {
        return function_exists('posix_geteuid') ? posix_geteuid() : fstat(tmpfile())['uid'];
    }

    /** @return list<mixed> */
    private static function decode(string|false $text): array
    {
        $record = json_decode((string) $text);
        return is_array($record) ? $record : [];
    }
}
