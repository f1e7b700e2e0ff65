<?php

declare(strict_types=1);

namespace Corral\Laravel;

use Illuminate\Cache\Repository;

/** What Cache::store() returns for the driver "corral". */
final class CorralRepository extends Repository
{
    use Remembers;
}
