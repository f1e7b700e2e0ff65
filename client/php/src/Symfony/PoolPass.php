<?php

declare(strict_types=1);

namespace Corral\Symfony;

use Symfony\Component\Cache\Adapter\TagAwareAdapter;
use Symfony\Component\DependencyInjection\ChildDefinition;
use Symfony\Component\DependencyInjection\Compiler\AbstractRecursivePass;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Definition;
use Symfony\Component\DependencyInjection\Exception\InvalidArgumentException;
use Symfony\Component\DependencyInjection\Reference;

/**
 * Turns the pools that use "cache.adapter.corral" into CorralAdapters.
 *
 * @internal
 */
final class PoolPass extends AbstractRecursivePass
{
    public function process(ContainerBuilder $container): void
    {
        $container->getDefinition(CorralExtension::ADAPTER)->setClass(CorralAdapter::class);
        parent::process($container);

        // The pool has tags itself, and a TagAwareAdapter around it would never call its get().
        foreach ($container->getDefinitions() as $id => $definition) {
            $inner = $definition->getArguments()[0] ?? null;
            if ($definition->getClass() !== TagAwareAdapter::class || !$inner instanceof Reference) {
                continue;
            }
            if (self::isCorral($container, $container->findDefinition((string) $inner))) {
                $container->setAlias($id, (string) $inner)->setPublic($definition->isPublic());
            }
        }
    }

    /** Gives a pool the DSN of its provider, in place of the connection. */
    protected function processValue(mixed $value, bool $isRoot = false): mixed
    {
        $provider = $value instanceof ChildDefinition ? $value->getArguments()['index_0'] ?? null : null;
        if ($provider instanceof Reference && self::isCorral($this->container, $value)) {
            $connection = $this->container->findDefinition((string) $provider);
            if (((array) $connection->getFactory() + [1 => null])[1] !== 'createConnection') {
                throw new InvalidArgumentException("The provider of the Corral pool $this->currentId must be a DSN.");
            }
            $value->replaceArgument(0, self::dsn($connection));
        }
        return parent::processValue($value, $isRoot);
    }

    /** Options that are given beside the DSN, such as those for TLS, go along with it. */
    private static function dsn(Definition $connection): Definition
    {
        $dsn = new Definition('string', array_values($connection->getArguments()));
        return $dsn->setFactory([DsnDialer::class, 'withOptions']);
    }

    private static function isCorral(ContainerBuilder $container, Definition $pool): bool
    {
        return $pool instanceof ChildDefinition && (
            $pool->getParent() === CorralExtension::ADAPTER
            || self::isCorral($container, $container->findDefinition($pool->getParent()))
        );
    }
}
