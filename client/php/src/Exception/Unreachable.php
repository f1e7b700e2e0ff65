<?php

declare(strict_types=1);

namespace Corral\Exception;

/** The server cannot serve now. A fetch that meets this goes to the origin. */
final class Unreachable extends \RuntimeException
{
}
