<?php

declare(strict_types=1);

namespace Corral;

/**
 * The locks that this request holds: those of running loads, and those of refreshes that wait
 * for the response to be sent. However the request ends, short of a signal, they are given back.
 *
 * @internal
 */
final class Unfinished
{
    private const FATAL = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR;

    /** @var array<int, Load> */
    private static array $loads = [];
    /** @var list<array{Load, \Closure(): mixed}> */
    private static array $refreshes = [];
    /** Memory for the last commands, in case a loader uses up all the rest. */
    private static ?string $reserve = null;

    public static function add(Load $load): void
    {
        self::$reserve ??= str_repeat(' ', 64 << 10);
        self::$loads[spl_object_id($load)] = $load;
    }

    public static function remove(Load $load): void
    {
        unset(self::$loads[spl_object_id($load)]);
    }

    /**
     * Keeps $refresh for later. Past the limit its locks go back, and a later caller gets them.
     *
     * @param \Closure(): mixed $refresh
     */
    public static function defer(Load $load, \Closure $refresh, int $limit): void
    {
        if (count(self::$refreshes) >= $limit) {
            $load->server->unlock($load);
            return;
        }
        self::add($load);
        self::$refreshes[] = [$load, $refresh];
    }

    public static function runRefreshes(): void
    {
        while ($next = array_shift(self::$refreshes)) {
            $next[1]();
        }
    }

    /**
     * Gives up the refreshes that have not begun. A request does so before it waits, since the
     * load that it waits for could be one of them, or be waiting for one of them.
     */
    public static function dropRefreshes(): void
    {
        while ($next = array_shift(self::$refreshes)) {
            self::remove($next[0]);
            $next[0]->server->unlock($next[0]);
        }
    }

    /** Neither a fatal error nor exit runs a finally block, so this is the only code that sees them. */
    public static function atShutdown(): void
    {
        self::$reserve = null;
        $crashed = ((error_get_last()['type'] ?? 0) & self::FATAL) !== 0;
        if (!$crashed && Load::$current === null) {
            register_shutdown_function(self::runRefreshes(...)); // These may be slow, so they come last.
            return;
        }
        Load::$current = null;
        self::dropRefreshes();
        foreach (self::$loads as $load) {
            self::remove($load);
            $load->server->unlock($load, $crashed ? 'FatalError' : null);
        }
    }
}
