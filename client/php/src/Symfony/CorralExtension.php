<?php

declare(strict_types=1);

namespace Corral\Symfony;

use Corral\Unfinished;
use Symfony\Component\DependencyInjection\ChildDefinition;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Extension\Extension;

/**
 * Reads the settings under "corral".
 *
 * @internal
 */
final class CorralExtension extends Extension
{
    public const ADAPTER = 'cache.adapter.corral';

    public function load(array $configs, ContainerBuilder $container): void
    {
        // A pool's namespace is a hash of its class. So this is a RedisAdapter until PoolPass, and keeps its keys.
        $adapter = new ChildDefinition('cache.adapter.redis');
        $adapter->setAbstract(true);
        $adapter->setArgument('$options', array_replace([], ...$configs));
        $container->setDefinition(self::ADAPTER, $adapter);

        $container->register('corral.unfinished', Unfinished::class)
            ->addTag('kernel.event_listener', ['event' => 'kernel.terminate', 'method' => 'runRefreshes']);
    }
}
