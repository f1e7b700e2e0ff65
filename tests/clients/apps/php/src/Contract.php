<?php

declare(strict_types=1);

namespace App;

use Corral\Exception\OriginDown;
use Symfony\Component\HttpFoundation\JsonResponse;

/** Carries out a request of the conformance suite, with a framework's cache. */
abstract class Contract
{
    /** The class of the framework's "not found". */
    protected const NOT_FOUND = \Exception::class;

    public function respond(array $call): JsonResponse
    {
        try {
            $answer = $this->perform($call);
        } catch (\Throwable $error) {
            $kinds = [OriginFailure::class => 'failure', static::NOT_FOUND => 'ordinary'];
            $kinds[OriginDown::class] = 'origin_down';
            $answer = ['error' => ['kind' => $kinds[$error::class] ?? 'other', 'text' => $error->getMessage()]];
        }
        $response = new JsonResponse(json_encode((object) $answer, JSON_INVALID_UTF8_SUBSTITUTE), json: true);
        // With this, the caller has its answer before any deferred work is done.
        $response->headers->set('Content-Length', (string) strlen($response->getContent()));
        return $response;
    }

    /** Corral's settings for a request. */
    public static function settings(array $call): array
    {
        $config = $call['config'];
        return array_filter([
            'load_timeout' => ($config['load_timeout_ms'] ?? 0) / 1000,
            'reply_timeout' => ($config['reply_timeout_ms'] ?? 0) / 1000,
            'max_fallbacks' => $config['max_fallbacks'] ?? null,
            'stale' => $call['stale'] ?? null,
            'jitter' => $call['jitter'] ?? null,
            'defer_refresh' => $call['extra']['defer'] ?? null,
        ]);
    }

    abstract protected function fetch(array $call): ?string;

    /** @return array<string, ?string> */
    abstract protected function fetchMany(array $call): array;

    abstract protected function delete(array $call): void;

    abstract protected function deleteTags(array $tags): void;

    abstract protected function traps(): Traps;

    /**
     * Asks the origin, and does what it says.
     *
     * @return array<string, ?string>
     */
    protected function query(array $call, array $keys, \Closure $addTags): array
    {
        $context = stream_context_create(['http' => ['timeout' => 120]]);
        $row = json_decode(file_get_contents("$call[origin]?keys=" . implode(',', $keys), false, $context), true);
        if (isset($row['tags'])) {
            $addTags($row['tags']);
        }
        $part = isset($row['inner']) ? $this->fetch($row['inner']) : '';
        match ($row['throw'] ?? null) {
            'failure' => throw new OriginFailure($row['text'] ?? ''),
            'ordinary' => throw new (static::NOT_FOUND)($row['text'] ?? ''),
            'exit' => exit('{}'),
            'fatal' => self::useUpMemory(),
            null => null,
        };
        return array_map(fn (?string $value): ?string => $value === null ? null : $value . $part, $row['values'] ?? []);
    }

    private function perform(array $call): array
    {
        switch ($call['op']) {
            case 'fetch':
                return ['values' => (object) [$call['keys'][0] => $this->fetch($call)]];
            case 'fetch_many':
                return ['values' => (object) $this->fetchMany($call)];
            case 'delete':
                $this->delete($call);
                return [];
            case 'delete_tags':
                $this->deleteTags($call['tags']);
                return [];
            case 'time':
                return ['seconds' => $this->time($call)];
            case 'traps':
                return ['values' => $this->traps()->runAll()];
        }
        throw new \InvalidArgumentException("There is no op $call[op].");
    }

    private function time(array $call): float
    {
        $this->fetch($call);
        $began = hrtime(true);
        for ($i = 0; $i < $call['count']; $i++) {
            $this->fetch($call);
        }
        return (hrtime(true) - $began) / 1e9;
    }

    private static function useUpMemory(): never
    {
        ini_set('memory_limit', '16M');
        for ($chain = null;; $chain = [$chain, str_repeat('x', random_int(100, 200))]) {
            continue;
        }
    }
}
