<?php

declare(strict_types=1);

namespace App;

use Corral\Symfony\CorralBundle;
use Symfony\Bundle\FrameworkBundle\FrameworkBundle;
use Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\HttpKernel\Kernel;
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;

final class SymfonyKernel extends Kernel
{
    use MicroKernelTrait;

    private const SETTINGS = ['load_timeout', 'reply_timeout', 'max_fallbacks', 'stale', 'jitter', 'defer_refresh'];

    public function registerBundles(): iterable
    {
        return [new FrameworkBundle(), new CorralBundle()];
    }

    /** The container is compiled once, so what differs between requests comes as environment variables. */
    public function setEnvironment(array $call): void
    {
        $_ENV['CACHE_DSN'] = self::dsn($call['config']);
        $_ENV['CACHE_NAMESPACE'] = rtrim($call['config']['prefix'] ?? 'app', ':');
        foreach (Contract::settings($call) as $name => $value) {
            $_ENV["CORRAL_$name"] = (string) $value;
        }
    }

    public function serve(Request $request): Response
    {
        $call = json_decode($request->getContent(), true);
        return (new SymfonyCache($this->container, $call))->respond($call);
    }

    private function configureContainer(ContainerConfigurator $container): void
    {
        $container->extension('framework', [
            'secret' => 'none',
            'router' => ['utf8' => true],
            'cache' => [
                'app' => 'cache.adapter.corral',
                'default_redis_provider' => '%env(CACHE_DSN)%',
                'pools' => ['pool.tagged' => ['tags' => true, 'public' => true]],
            ],
        ]);
        $variables = array_map(fn (string $name): string => "%env(default::CORRAL_$name)%", self::SETTINGS);
        $container->extension('corral', array_combine(self::SETTINGS, $variables));

        $services = $container->services();
        foreach (['corral', 'redis', 'redis_tag_aware'] as $adapter) {
            $services->set("pool.$adapter")->parent("cache.adapter.$adapter")->public()
                ->tag('cache.pool', ['namespace' => '%env(CACHE_NAMESPACE)%']);
        }
        // This is what cache.app was before the change of adapter.
        $services->set('pool.old_app')->parent('cache.adapter.redis')->public()
            ->tag('cache.pool', ['name' => 'cache.app']);
        $services->alias('pool.taggable_app', 'cache.app.taggable')->public();
    }

    private function configureRoutes(RoutingConfigurator $routes): void
    {
        $routes->add('serve', '/')->controller('kernel::serve');
    }

    private static function dsn(array $config): string
    {
        $query = getenv('REDIS_CLIENT') === 'predis' ? ['class' => \Predis\Client::class] : [];
        if (isset($config['tls_ca'])) {
            $query['ssl'] = ['cafile' => $config['tls_ca']];
        }
        if (isset($config['sentinels'])) {
            $query += ['host' => array_fill_keys($config['sentinels'], ''), 'redis_sentinel' => 'mymaster'];
        }
        $login = rawurlencode($config['username'] ?? '') . ':' . rawurlencode($config['password'] ?? '') . '@';
        return (isset($config['tls_ca']) ? 'rediss://' : 'redis://')
            . (isset($config['password']) ? $login : '')
            . ($config['addr'] ?? '') . '?' . http_build_query($query);
    }
}
