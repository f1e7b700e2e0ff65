<?php

declare(strict_types=1);

namespace Corral\Symfony;

use Symfony\Component\DependencyInjection\Compiler\PassConfig;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Extension\ExtensionInterface;
use Symfony\Component\HttpKernel\Bundle\Bundle;

/** Adds the cache adapter "cache.adapter.corral". */
final class CorralBundle extends Bundle
{
    public function getContainerExtension(): ExtensionInterface
    {
        return new CorralExtension();
    }

    public function build(ContainerBuilder $container): void
    {
        // This comes after Symfony's CachePoolPass, whose priority is 32.
        $container->addCompilerPass(new PoolPass(), PassConfig::TYPE_BEFORE_OPTIMIZATION, 16);
    }
}
