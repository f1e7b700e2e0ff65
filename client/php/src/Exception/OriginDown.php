<?php

declare(strict_types=1);

namespace Corral\Exception;

/** A load has just failed, or none ended in time, so the origin was not asked. */
final class OriginDown extends \RuntimeException
{
}
