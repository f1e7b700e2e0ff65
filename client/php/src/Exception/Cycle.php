<?php

declare(strict_types=1);

namespace Corral\Exception;

/** A loader keeps fetching the key that it is loading. */
final class Cycle extends \LogicException
{
}
