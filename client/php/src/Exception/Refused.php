<?php

declare(strict_types=1);

namespace Corral\Exception;

/** The server answered with an error: a wrong password, say, or a key of another type. */
final class Refused extends \RuntimeException
{
    /** Tells whether the error's first word is $code. */
    public function is(string $code): bool
    {
        return str_starts_with($this->getMessage() . ' ', "$code ");
    }
}
