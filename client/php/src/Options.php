<?php

declare(strict_types=1);

namespace Corral;

use Symfony\Component\HttpKernel\Exception\HttpExceptionInterface;

/** The settings of one cache. Times are in seconds. */
final class Options
{
    private const DEFAULTS = [
        'load_timeout' => 30,
        'reply_timeout' => 3,
        'stale' => null,
        'jitter' => null,
        'absent_ttl' => 0,
        'defer_refresh' => false,
        'max_refreshes' => 16,
        'max_fallbacks' => 8,
        'ordinary' => [],
        'state_path' => null,
    ];

    /** Exceptions that tell of one request, and not of the origin's health. */
    private const ORDINARY = [
        \Doctrine\ORM\EntityNotFoundException::class,
        \Doctrine\ORM\NoResultException::class,
        \Illuminate\Auth\Access\AuthorizationException::class,
        \Illuminate\Auth\AuthenticationException::class,
        \Illuminate\Database\RecordsNotFoundException::class,
        \Illuminate\Http\Exceptions\HttpResponseException::class,
        \Illuminate\Validation\ValidationException::class,
        \Symfony\Component\Security\Core\Exception\AccessDeniedException::class,
        \Symfony\Component\Security\Core\Exception\AuthenticationException::class,
        \Symfony\Component\Validator\Exception\ValidationFailedException::class,
    ];

    public readonly float $loadTimeout;
    public readonly float $replyTimeout;
    public readonly ?float $stale;
    public readonly ?float $jitter;
    public readonly float $absentTtl;
    public readonly bool $deferRefresh;
    public readonly int $maxRefreshes;
    public readonly int $maxFallbacks;
    public readonly string $statePath;
    /** @var list<class-string> */
    private readonly array $ordinary;

    /** @param array<string, mixed> $settings Null stands for the default, as an unset variable gives it. */
    public function __construct(array $settings = [])
    {
        foreach (array_keys(array_diff_key($settings, self::DEFAULTS)) as $name) {
            $known = implode(', ', array_keys(self::DEFAULTS));
            throw new \InvalidArgumentException("Corral has no setting \"$name\". It has: $known.");
        }
        $settings = array_filter($settings, fn (mixed $value): bool => $value !== null) + self::DEFAULTS;

        $this->loadTimeout = self::number($settings, 'load_timeout', 0.001);
        $this->replyTimeout = self::number($settings, 'reply_timeout', 0.001);
        $this->stale = self::number($settings, 'stale', 0);
        $this->jitter = self::number($settings, 'jitter', 0);
        $this->absentTtl = self::number($settings, 'absent_ttl', 0);
        $this->deferRefresh = filter_var($settings['defer_refresh'], FILTER_VALIDATE_BOOL);
        $this->maxRefreshes = (int) self::number($settings, 'max_refreshes', 1);
        $this->maxFallbacks = (int) self::number($settings, 'max_fallbacks', 1);
        $this->statePath = $settings['state_path'] ?? sys_get_temp_dir();
        $this->ordinary = [...self::ORDINARY, ...(array) $settings['ordinary']];
    }

    /** Tells a "not found" or the like from a failure of the origin. */
    public function isOrdinary(\Throwable $error): bool
    {
        foreach ($this->ordinary as $class) {
            if ($error instanceof $class) {
                return true;
            }
        }
        return $error instanceof HttpExceptionInterface && $error->getStatusCode() < 500;
    }

    /** @param array<string, mixed> $settings */
    private static function number(array $settings, string $name, float $least): ?float
    {
        $value = $settings[$name];
        if ($value === null) {
            return null;
        }
        if (!is_numeric($value) || !is_finite((float) $value) || $value < $least) {
            throw new \InvalidArgumentException("Corral's setting \"$name\" must be a number, and at least $least.");
        }
        return (float) $value;
    }
}
